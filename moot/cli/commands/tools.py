"""List the tools that an OpenAPI document gives, one for each operation."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from moot.cli.common import DONE
from moot.cli.streams import json_object
from moot.report.text import count, say, table, terminal
from moot.tools.openapi import load_api


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("spec", metavar="SPEC", help="an OpenAPI document: a file or a URL")
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="GLOB",
        help="keep the operations with this name, tag or 'METHOD /path' (repeatable)",
    )
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="HOST",
        help="another host that the document may refer to (repeatable)",
    )
    parser.add_argument(
        "--root",
        type=Path,
        metavar="DIR",
        help="the folder whose files the document may refer to (default: its own)",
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
