"""ONNX Runtime, set up to keep to itself."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any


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
