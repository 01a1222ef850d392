"""The tags and metadata that a trace's root gathers from the verdicts inside it."""

import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any

from moot.traces.event_json import Fields

_MOST_WAITING = 10_000
"""A root that is in another process never ends here, so the oldest are forgotten."""

_lock = threading.RLock()
"""The garbage collector may end a traced generator in a thread that holds it."""
_waiting: dict[str, "Labels"] = {}


@dataclass(frozen=True)
class Labels:
    tags: list[str]
    metadata: Fields

    def added_to(self, tags: list[str] | None, metadata: Fields) -> "Labels":
        """Lists grow. Where a guard in force and one in shadow meet, the hash is the first's."""
        merged = metadata | self.metadata
        for key, value in self.metadata.items():
            if isinstance(value, list) and isinstance(earlier := metadata.get(key), list):
                merged[key] = earlier + [item for item in value if item not in earlier]
        merged["shadow"] = metadata.get("shadow") is True or self.metadata["shadow"]
        if self.metadata["shadow"] and "constitution_hash" in metadata:
            merged["constitution_hash"] = metadata["constitution_hash"]
        for key in self.metadata.keys() & metadata.keys():
            if not isinstance(metadata[key], type(self.metadata[key])):  # it is the user's own
                merged[key] = metadata[key]
        return Labels(list(dict.fromkeys([*(tags or ()), *self.tags])), merged)


def label_root(run: Any, labels: Labels) -> None:
    """`run` is any RunTree in the trace. The labels leave with the root's own last update, since
    LangSmith accepts only one."""
    with _lock:
        if root := _root_of(run):
            _label(root, labels)
            return
        earlier = _waiting.pop(name := str(run.trace_id), Labels([], {}))
        _waiting[name] = labels.added_to(earlier.tags, earlier.metadata)
        if len(_waiting) > _MOST_WAITING:
            del _waiting[next(iter(_waiting))]
        _label_roots_as_they_end()


def _label(root: Any, labels: Labels) -> None:
    """With new objects, since the SDK may be reading the old, and other runs may share them."""
    merged = labels.added_to(root.tags, root.metadata)
    root.tags, root.extra = merged.tags, root.extra | {"metadata": merged.metadata}


def _root_of(run: Any) -> Any:
    """None unless it is this run, or LangChain's tracer holds it."""
    if run.id == run.trace_id:
        return run
    configs = sys.modules.get("langchain_core.runnables.config")
    config = configs.var_child_runnable_config.get() if configs else None
    for handler in getattr((config or {}).get("callbacks"), "handlers", ()):
        root = getattr(handler, "run_map", {}).get(str(run.trace_id))
        if root is not None and root.session_name == run.session_name:
            return root
    return None


@cache
def _label_roots_as_they_end() -> None:
    """Under nested `@traceable` functions the SDK gives no way up to the root, and no hook. So the
    method that sends a run's end is wrapped. Any other run passes through it unchanged."""
    run_tree = sys.modules["langsmith.run_trees"].RunTree
    send = run_tree.patch

    @wraps(send)
    def patch(run: Any, *args: Any, **kwargs: Any) -> Any:
        with suppress(Exception):  # the user's run is sent in any case
            if (name := str(run.id)) in _waiting:
                with _lock:
                    _label(run, _waiting.pop(name))
        return send(run, *args, **kwargs)

    run_tree.patch = patch
