"""A new domain, copied from a small one that runs at once."""

import json
import re
from pathlib import Path

from moot.errors import InputError, Problem
from moot.files.text import read_text, shown
from moot.files.writing import replacing
from moot.rules.constitution import editor_schema

_FILES = ("tools.py", "cases.yaml", "constitution.yaml")


def create_domain(folder: Path) -> list[Path]:
    """Returns the files that it wrote."""
    if folder.is_file() or any(folder.glob("*")):
        raise InputError(Problem("already holds something. Name a new folder.", shown(folder)))
    texts = {name: read_text(Path(__file__).with_name("_template") / name) for name in _FILES}
    texts["constitution.schema.json"] = json.dumps(editor_schema(), indent=1)
    title = re.sub(r"[^\w-]+", "-", folder.resolve().name)
    for name, text in texts.items():
        with replacing(folder / name) as file:
            file.write(text.replace("name: refunds", f'name: "{title}"'))
    return [folder / name for name in texts]
