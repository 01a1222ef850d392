"""List the tools that an OpenAPI document gives, one for each operation."""

import json
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from moot.cli.common import DONE
from moot.cli.streams import json_object
from moot.report.text import count, say, table, terminal
from moot.tools.openapi import load_api


def add_arguments(parser: ArgumentParser) -> None:
    add, repeated = parser.add_argument, partial(parser.add_argument, action="append", default=[])
    add("spec", metavar="SPEC", help="an OpenAPI document, as a file or a URL")
    repeated("--only", metavar="GLOB", help="keep operations by name, tag or 'METHOD /path'")
    repeated("--allow-host", metavar="HOST", help="another host that the document may refer to")
    add(
        "--root",
        type=Path,
        metavar="DIR",
        help="let the document refer to files in this folder (default: its own folder)",
    )


def main(arguments: Namespace) -> int:
    api = load_api(
        arguments.spec, only=arguments.only, allowed_hosts=arguments.allow_host, root=arguments.root
    )
    if arguments.json:
        tools = [tool.spec() for tool in api.tools.values()]
        # Not indented: that takes Python's slow encoder, and seconds for a large API.
        with json_object() as file:
            print(json.dumps({"title": api.title, "server": api.server, "tools": tools}), file=file)
        return DONE
    console = terminal()
    say(console, f"{api.title}: {count(len(api.tools), 'tool')}, {api.server or 'no server'}")
    rows = [
        (t.signature, "reads" if t.read_only else "acts", t.description.partition(". ")[0][:120])
        for t in api.tools.values()
    ]
    if rows:
        console.print()
        console.print(table(["tool", "", "description"], rows))
    return DONE
