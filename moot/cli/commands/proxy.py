"""Enforce a constitution in front of an MCP server. Give your MCP client this command in place of
the server's own."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from moot.cli.common import DONE
from moot.errors import InputError

_USAGE = """moot proxy [RULES] [options] -- COMMAND...
       moot proxy [RULES] [options] URL"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = _USAGE
    parser.set_defaults(command=[])
    about = "the constitution; leave it out and give --audit to record calls and stop none"
    parser.add_argument("places", nargs="*", metavar="RULES", help=about)

    add = parser.add_argument_group("the server").add_argument
    add("--url", help="the server's streamable HTTP URL, in place of a command after --")
    add_mcp_settings(add)
    about = "how long the server may take to start or to list its tools (default: 30)"
    add("--timeout", type=float, default=30, metavar="SECONDS", help=about)

    add = parser.add_argument_group("the rules").add_argument
    add("--context", metavar="FILE", help="a JSON or YAML file that checks read as `context`")
    add("--judge", metavar="MODEL", help="the model that reviews prose regulations")
    add("--shadow", action="store_true", help="review and record each call, but stop none")
    add("--reload", action="store_true", help="take up edits to RULES if their examples pass")
    about = "also review calls under this constitution, and log where it disagrees"
    add("--candidate", metavar="FILE", help=about)
    add("--approver", metavar="NAME", help="the name of the person who answers questions")
    about = "how long a question waits before its answer is no (default: 300)"
    add("--ask-timeout", type=float, default=300, metavar="SECONDS", help=about)

    add = parser.add_argument_group("the record").add_argument
    add("--store", help="keep the conversation in this SQLite file, or at this PostgreSQL URL")
    about = "continue this conversation in the store, so that limits survive a restart"
    add("--conversation", metavar="NAME", help=about)
    add("--audit", metavar="FILE", help="append each call, verdict and result to this file")
    about = "keep fields of this name out of the audit log; may be repeated"
    add("--mask", action="append", default=[], metavar="FIELD", help=about)


def add_mcp_settings(add: Callable[..., object]) -> None:
    about = "pass this environment variable to an MCP server's command; may be repeated"
    add("--env", action="append", metavar="NAME[=VALUE]", help=about)
    about = "send this header to an MCP server's URL; moot fills in any $VARIABLE in it"
    add("--header", action="append", metavar="'NAME: VALUE'", help=about)


def main(arguments: Namespace) -> int:
    from moot.tools.mcp import mcp_server

    if arguments.json:
        raise InputError("moot proxy has no --json, since its standard output carries MCP.")
    rules, target = _rules_and_server(arguments)
    for flag in ("timeout", "ask_timeout"):
        if not 0 < getattr(arguments, flag) < float("inf"):
            raise InputError(f"--{flag.replace('_', '-')} must be a number of seconds above 0.")
    server = mcp_server(target, arguments.env or (), arguments.header or ())

    from moot.guard.unheard import UnhearingInspector
    from moot.proxy.options import ProxyOptions, read_context_file
    from moot.proxy.stdio import serve_on_stdio

    context = read_context_file(arguments.context) if arguments.context else None
    for_guard = ("store", "audit", "mask", "judge", "reload", "candidate")
    keywords = {name: getattr(arguments, name) for name in for_guard}
    # With no rules it is in shadow, or it would stop a call that does not fit its tool's schema.
    shadow = arguments.shadow or rules is None
    inspector = UnhearingInspector(rules, shadow=shadow, **keywords)
    options = ProxyOptions(
        conversation=arguments.conversation,
        context=context,
        approver=arguments.approver,
        enforcing=not shadow,
        timeout=arguments.timeout,
        ask_timeout=arguments.ask_timeout,
    )
    serve_on_stdio(server, inspector, options)
    return DONE


def _rules_and_server(arguments: Namespace) -> tuple[str | None, str | list[str]]:
    from moot.tools.web import web_url

    files = [place for place in arguments.places if "://" not in place]
    urls = [place for place in arguments.places if "://" in place]
    urls += [arguments.url] if arguments.url is not None else []
    if len(files) > 1 or len(urls) + bool(arguments.command) != 1:
        raise InputError(
            "Name one server: its command after --, as in "
            "`moot proxy rules.yaml -- mcp-server-git`, or its URL."
        )
    if urls and not web_url(urls[0]):
        raise InputError("The server's URL must start with http:// or https://, and name a host.")
    if not files and not arguments.audit:
        raise InputError("Name a constitution to enforce, or give --audit FILE only to record.")
    if not files and arguments.reload:
        raise InputError("--reload needs a constitution to watch. Name one.")
    command = arguments.command
    if len(command) == 1 and web_url(command[0]):
        urls = command
    return files[0] if files else None, urls[0] if urls else command
