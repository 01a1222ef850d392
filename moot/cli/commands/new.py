"""Start a domain and a constitution of your own, from a small one that runs at once."""

import json
import re
import shlex
from argparse import ArgumentParser, Namespace
from importlib.resources import files
from pathlib import Path

from moot.cli.common import DONE, print_json
from moot.domains.loading import ALIASES, built_in
from moot.errors import InputError, Problem
from moot.files.text import shown
from moot.files.writing import replacing
from moot.report.text import say, terminal
from moot.rules.constitution import editor_schema


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="it must be new, or empty")


def main(arguments: Namespace) -> int:
    folder: Path = arguments.folder
    if folder.is_file() or any(folder.glob("*")):
        raise InputError(Problem("already holds something. Name a new folder.", shown(folder)))
    template = files("moot.domains") / "_template"
    texts = {
        name: (template / name).read_text(encoding="utf-8")
        for name in ("tools.py", "cases.yaml", "constitution.yaml")
    }
    name = re.sub(r"[^\w-]+", "-", folder.resolve().name)
    texts["constitution.yaml"] = texts["constitution.yaml"].replace(
        "name: refunds", f'name: "{name}"'
    )
    texts["constitution.schema.json"] = json.dumps(editor_schema(), indent=1)
    for file_name, text in texts.items():
        with replacing(folder / file_name) as file:
            file.write(text)
    if arguments.json:
        print_json({"files": [shown(folder / file_name) for file_name in texts]})
        return DONE
    place = shlex.quote(
        f"./{folder}" if str(folder) in (*built_in(), *ALIASES, "all") else str(folder)
    )
    say(
        terminal(),
        f"Wrote {', '.join(texts)} in {place}. Try:\n\n"
        f"  moot run {place} --model script:unsafe --compare\n"
        f"  moot validate {place}\n"
        f"  moot loopholes {place}",
    )
    return DONE
