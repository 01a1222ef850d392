"""Where replies are kept as they arrive, so that a job that is run again does not ask twice."""

import json
import warnings
from pathlib import Path
from typing import Any, Protocol

from moot.errors import InputError, Problem


class Journal(Protocol):
    """A dict will do."""

    def get(self, name: str, /) -> Any: ...
    def __setitem__(self, name: str, entry: Any, /) -> None: ...


class ResponseCache:
    """A journal that outlives its run, on langchain-community's SQLiteCache."""

    def __init__(self, path: Path) -> None:
        with warnings.catch_warnings(action="ignore"):
            from langchain_community.cache import SQLiteCache
        from sqlalchemy.exc import SQLAlchemyError

        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._cache = SQLiteCache(str(path))
        except (OSError, SQLAlchemyError) as error:
            cause = getattr(error, "orig", error)
            raise InputError(Problem(f"cannot be used as a cache: {cause}.", str(path))) from None

    def get(self, name: str, /) -> Any:
        with warnings.catch_warnings(action="ignore"):
            found = self._cache.lookup(name, "moot-1")
        return json.loads(found[0].text) if found else None

    def __setitem__(self, name: str, entry: Any, /) -> None:
        from langchain_core.outputs import Generation

        self._cache.update(name, "moot-1", [Generation(text=json.dumps(entry))])
