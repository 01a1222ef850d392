"""An OpenAPI 2.0, 3.0 or 3.1 document as tools."""

from moot.tools.openapi.api import Api, load_api

__all__ = ["Api", "load_api"]
