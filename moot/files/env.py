"""The .env file."""

import os
from io import StringIO
from pathlib import Path

from dotenv import dotenv_values

from moot.files.text import read_text


def read_env() -> None:
    """Read .env from the working folder. A variable that is already set keeps its value."""
    if (path := Path(".env")).is_file():
        for name, value in dotenv_values(stream=StringIO(read_text(path))).items():
            if value and "\0" not in name + value:
                os.environ.setdefault(name, value)
