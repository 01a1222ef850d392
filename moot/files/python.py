"""A user's Python file, run as a module."""

import sys
import traceback
from pathlib import Path
from types import ModuleType

from moot.errors import InputError, Problem
from moot.files.text import read_text, shown
from moot.secrets import redact


def execute(path: Path, name: str, package: str) -> ModuleType:
    """Run it from its source, so that neither cached bytecode nor an earlier import hides an edit.

    Relative imports start from `package`. If that is its own name, they find the files beside it.
    """
    code, module = read_text(path), ModuleType(name)
    module.__file__, module.__package__ = str(path), package
    if package == name:
        module.__path__ = [str(path.parent)]
    for stale in [other for other in sys.modules if other.startswith(f"{name}.")]:
        del sys.modules[stale]
    sys.modules[name] = module
    try:
        exec(compile(code, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        line = frames[-1].lineno if frames else getattr(error, "lineno", None)
        message = redact(f"{type(error).__name__}: {error}")
        raise InputError(Problem(message, shown(path), line)) from None
    return module
