"""The packages that the embedded models run on, and ONNX Runtime's settings."""

import os
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from moot.errors import InputError


def require(what: str, packages: list[str], instead: str) -> None:
    """Raises InputError if a package is absent, so that nothing is downloaded in vain."""
    if missing := [name for name in packages if not find_spec(name)]:
        raise InputError(
            f"{what} cannot run here without {' and '.join(missing)}, which pip leaves out where "
            f"it has no build. Install moot on Python 3.11 to 3.13, or use {instead}."
        )


def open_session(model: Path) -> Any:
    """An `onnxruntime.InferenceSession` that sends no telemetry and sleeps when idle."""
    # The library reads this as it is imported; the call below comes too late for its first event.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    # Any, because the package re-exports its compiled names in a way that type checkers reject.
    onnxruntime: Any = import_module("onnxruntime")

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
