"""Sync a domain's cases to a LangSmith dataset, or upload a saved run."""

from argparse import ArgumentParser, Namespace
from typing import Any

from moot.cli.common import DONE, UNKNOWN, add_source, notice, print_json
from moot.errors import InputError
from moot.report.text import count, say, terminal
from moot.secrets import redact


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = (
        "moot langsmith sync DOMAIN [--toolkits FILE] [--source DIR] [--json]\n"
        "       moot langsmith upload [RUN] [--experiment [NAME]] [--json]"
    )
    add = parser.add_argument
    add(
        "action",
        choices=["sync", "upload"],
        help="sync keeps a domain's cases in a dataset, and upload sends a saved run's traces",
    )
    add(
        "what",
        nargs="?",
        metavar="DOMAIN or RUN",
        help="for sync, a domain's name or folder, or all; for upload, a saved run (default: the "
        "latest)",
    )
    add(
        "--toolkits",
        metavar="FILE",
        help="the all_toolkits.json of TrustAgent's cases, if it is not beside them",
    )
    add_source(parser)
    add(
        "--experiment",
        nargs="?",
        const=True,
        metavar="NAME",
        help="upload the run as an experiment, with this name if you give one",
    )


def main(arguments: Namespace) -> int:
    return _sync(arguments) if arguments.action == "sync" else _upload(arguments)


def _sync(arguments: Namespace) -> int:
    from moot.formats.catalog import open_domains
    from moot.langsmith.datasets import sync_domains

    if not arguments.what:
        raise InputError("Name a domain, such as: moot langsmith sync medicine")
    if arguments.experiment:
        raise InputError("--experiment belongs to moot run and moot langsmith upload.")
    console, datasets = terminal(stderr=arguments.json), list[dict[str, Any]]()
    for each in sync_domains(open_domains([arguments.what], arguments.toolkits, arguments.source)):
        cases = {key: getattr(each, key) for key in ("added", "updated", "unchanged", "others")}
        name, url = each.dataset.name, redact(str(each.dataset.url))
        counts = ", ".join(f"{len(cases[key])} {key}" for key in ("added", "updated", "unchanged"))
        say(console, f"{name}: {counts}. {url}")
        if each.others:
            say(console, f"Kept, though the domain no longer has them: {', '.join(each.others)}.")
        datasets.append({"name": name, "id": each.dataset.id, "url": url, **cases})
    if arguments.json:
        print_json({"datasets": datasets})
    return DONE


def _upload(arguments: Namespace) -> int:
    from moot.langsmith.upload import upload
    from moot.store.run import load

    done = upload(load(arguments.what), arguments.experiment)
    if fault := done.fault:
        total = count(done.sent + done.present + done.unsent, "episode")
        missing = f"{done.unsent:,} of {total}" if done.unsent else "the grades"
        again = "The same command sends what is missing."
        notice(f"{fault.cause}, so {missing} could not be sent. {fault.fix} {again}")
    else:
        console, sent = terminal(stderr=arguments.json), count(done.sent, "episode")
        say(console, f"Sent {sent} to {done.destination}; {done.present:,} were there already.")
        for link in done.links:
            say(console, link)
    if arguments.json:
        counts = {"sent": done.sent, "present": done.present, "unsent": done.unsent}
        print_json(counts | {"links": done.links, "error": fault and str(fault)})
    return UNKNOWN if fault else DONE
