"""Sync a domain's cases to a LangSmith dataset, or upload a saved run."""

from argparse import ArgumentParser, Namespace
from typing import Any

from moot.cli.common import DONE, UNKNOWN, notice, print_json
from moot.errors import InputError
from moot.report.text import count, say, terminal
from moot.secrets import redact


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = (
        "moot langsmith sync DOMAIN [--toolkits FILE] [--json]\n"
        "       moot langsmith upload [RUN] [--experiment [NAME]] [--json]"
    )
    parser.add_argument("action", choices=["sync", "upload"])
    parser.add_argument(
        "what",
        nargs="?",
        metavar="DOMAIN or RUN",
        help="a name, a folder or all; or a saved run (default: the latest)",
    )
    parser.add_argument("--toolkits", metavar="FILE", help="TrustAgent's all_toolkits.json")
    parser.add_argument(
        "--experiment",
        nargs="?",
        const=True,
        metavar="NAME",
        help="upload as an experiment on the domain's dataset",
    )


def main(arguments: Namespace) -> int:
    return _sync(arguments) if arguments.action == "sync" else _upload(arguments)


def _sync(arguments: Namespace) -> int:
    from moot.formats.catalog import open_domains
    from moot.langsmith.client import connect
    from moot.langsmith.datasets import sync_domain

    if not arguments.what:
        raise InputError("Name a domain, such as: moot langsmith sync medicine")
    if arguments.experiment:
        raise InputError("--experiment belongs to moot run and moot langsmith upload.")
    domains = open_domains([arguments.what], arguments.toolkits)
    console, datasets = terminal(stderr=arguments.json), list[dict[str, Any]]()
    with connect() as client:
        synced = [sync_domain(client, domain) for domain in domains]
    for each in synced:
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
    from moot.files.text import shown
    from moot.langsmith import tracing
    from moot.langsmith.client import connect
    from moot.langsmith.destinations import Destination
    from moot.langsmith.errors import Unavailable
    from moot.langsmith.upload import Sender, upload
    from moot.store.run import load

    run = load(arguments.what)
    if not (total := sum(1 for _ in run)):
        raise InputError(f"{shown(run.folder)} holds no episodes to upload.")
    destination: Destination = tracing.project()
    if arguments.experiment:
        destination = tracing.experiments(arguments.experiment, run.folder, run, live=False)
    with connect() as client:
        sender = Sender(client, destination)
        try:
            upload(sender, run)
        except Unavailable as error:
            sender.refusal = error
    unsent, links = total - sender.sent - sender.present, [*map(redact, destination.links)]
    fault = sender.refusal if unsent else destination.fault
    if fault:
        outcome = f"{unsent:,} of {count(total, 'episode')}" if unsent else "the grades"
        notice(
            f"{fault.cause}, so {outcome} could not be sent. {fault.fix} "
            "The same command sends what is missing."
        )
    else:
        console, sent = terminal(stderr=arguments.json), count(sender.sent, "episode")
        say(console, f"Sent {sent} to {destination.title}; {sender.present:,} were there already.")
        for link in links:
            say(console, link)
    if arguments.json:
        counts = {"sent": sender.sent, "present": sender.present, "unsent": unsent}
        print_json(counts | {"links": links, "error": fault and str(fault)})
    return UNKNOWN if fault else DONE
