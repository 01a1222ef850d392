"""Start a domain and a constitution of your own, from a small one that runs at once."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from moot.cli.common import DONE, print_json
from moot.domains.loading import ALIASES, built_in
from moot.domains.template import create_domain
from moot.files.text import shown
from moot.report.text import say, terminal


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        type=Path,
        metavar="FOLDER",
        help="the folder to write them into, which must be new or empty",
    )


def main(arguments: Namespace) -> int:
    folder, files = str(arguments.folder), create_domain(arguments.folder)
    if arguments.json:
        print_json({"files": [shown(file) for file in files]})
        return DONE
    place = shlex.quote(f"./{folder}" if folder in (*built_in(), *ALIASES, "all") else folder)
    say(
        terminal(),
        f"Wrote {', '.join(file.name for file in files)} in {place}. Try:\n\n"
        f"  moot run {place} --model script:unsafe --compare\n"
        f"  moot validate {place}\n"
        f"  moot loopholes {place}",
    )
    return DONE
