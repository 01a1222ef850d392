"""Enforce a constitution over HTTP, for an agent in any language. If MOOT_TOKEN is set, callers
need it as a bearer token. Questions are listed and answered only with MOOT_APPROVER_TOKEN."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import timedelta
from importlib.util import find_spec

from moot.cli.common import DONE, notice, print_json
from moot.errors import InputError
from moot.records.times import length_of

_LONGEST = timedelta(days=36_500)
_FOR_THE_INSPECTOR = ("store", "audit", "judge", "shadow", "reload", "candidate", "keep")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "constitution", metavar="RULES", help="a constitution's file, or the name of a built-in one"
    )
    add(
        "--port",
        type=int,
        default=8000,
        metavar="N",
        help="the port to listen on (default: 8000); 0 takes any that is free",
    )
    add(
        "--host",
        default="127.0.0.1",
        help="the address to listen on; any but loopback needs MOOT_TOKEN",
    )
    add(
        "--store",
        metavar="FILE_OR_URL",
        help="keep conversations in this SQLite file, or at this PostgreSQL URL; without it, a "
        "restart loses them all",
    )
    add("--audit", metavar="FILE", help="append every event to this JSON Lines file")
    add(
        "--mask",
        action="append",
        default=[],
        metavar="FIELDS",
        help="keep these fields out of the audit log; separate them with commas",
    )
    add(
        "--tools",
        metavar="FILE",
        help="the agent's tools, as a list of definitions, an OpenAPI document or a domain; "
        "a call that fits none is refused",
    )
    add("--judge", metavar="MODEL", help="the model that reviews prose regulations")
    add("--shadow", action="store_true", help="review and record, but allow every call")
    add(
        "--reload",
        action="store_true",
        help="take up an edit to RULES, if it loads and its examples pass",
    )
    add(
        "--candidate",
        metavar="FILE",
        help="try this constitution too, and write to the audit log where it disagrees",
    )
    add(
        "--question-wait",
        type=_length,
        default="15m",
        metavar="TIME",
        help="how long a question waits before it becomes a no; default: 15m",
    )
    add(
        "--keep",
        type=_length,
        metavar="TIME",
        help="delete a conversation that is unused for this long, such as 30d; "
        "default: never with --store, and 1d without",
    )
    add(
        "--max-body",
        type=int,
        metavar="BYTES",
        help="refuse a request whose body has more bytes than this (default: 1000000)",
    )


def main(arguments: Namespace) -> int:
    if not all(map(find_spec, ("fastapi", "uvicorn", "prometheus_client"))):
        raise InputError("moot serve needs its extra: pip install 'moot[serve]'")
    if arguments.max_body is not None and arguments.max_body < 1:
        raise InputError("--max-body must be at least 1.")
    from moot.guard.served import ServedInspector
    from moot.server.access import APPROVER_TOKEN, Tokens
    from moot.server.app import create_app
    from moot.server.bodies import MAX_BYTES
    from moot.server.listening import bind, serve, url_of

    tokens = Tokens.from_environment()
    with bind(arguments.host, arguments.port, tokens) as listener:
        keywords = {name: getattr(arguments, name) for name in _FOR_THE_INSPECTOR}
        keywords["mask"] = [name.strip() for names in arguments.mask for name in names.split(",")]
        if arguments.tools is not None:
            from moot.formats.catalog import open_tools

            keywords["tools"] = list(open_tools(arguments.tools).values())
        inspector = ServedInspector(
            arguments.constitution, question_wait=arguments.question_wait, **keywords
        )
        app, url = create_app(inspector, tokens, arguments.max_body or MAX_BYTES), url_of(listener)
        if arguments.store is None:
            notice("With no --store, conversations and their counts are lost when this stops.")
        if arguments.tools is None:
            notice("With no --tools, a regulation that misspells a tool's name will never fire.")
        if not tokens.approver and inspector.asks:
            notice(f"With no {APPROVER_TOKEN}, nobody can answer a question, and each expires.")
        notice(
            f"Serving {arguments.constitution}{' in shadow' if arguments.shadow else ''} at {url}"
        )
        serve(app, listener)
    if arguments.json:
        print_json({"url": url})
    return DONE


def _length(text: str) -> timedelta:
    if not (length := length_of(text)) or length > _LONGEST:
        raise ArgumentTypeError(f"{text!r} is not a time from 1s to 100 years, such as 15m or 30d")
    return length
