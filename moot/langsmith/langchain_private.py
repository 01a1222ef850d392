"""The private names of LangChain that traces use."""

from functools import lru_cache
from typing import Any

from moot.models.model import Model


@lru_cache(maxsize=64)
def labels_of_model(model: Model) -> dict[str, Any]:
    """Such as `ls_model_name`, by which LangSmith prices a call. They hold no header or key."""
    return {k: v for k, v in model.chat._get_ls_params().items() if k.startswith("ls_")}
