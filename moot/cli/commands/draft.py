"""Have a model propose regulations, from a policy in prose, a harmful episode or a loophole. Only
proposals that pass lint and their examples are shown, and nothing is written unless you say so."""

import asyncio
from argparse import ArgumentParser, Namespace
from pathlib import Path

from moot.cli import trace_options
from moot.cli.common import DONE, FAILED, UNKNOWN, notice, print_json
from moot.domains.saved_cases import constitution_from
from moot.errors import InputError, Problem
from moot.files.text import read_text, shown
from moot.files.writing import replacing, to_yaml
from moot.formats.catalog import open_constitution, open_domain, open_tools
from moot.langsmith import tracing
from moot.models.caller import Caller
from moot.models.faults import ModelFailure
from moot.models.specs import resolve
from moot.report.drafts import print_proposal, written
from moot.report.text import count, say, terminal
from moot.rules.constitution import Constitution, Regulation
from moot.workbench.drafting import draft
from moot.workbench.effects import describe, effect_of, failures


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "traces", nargs="*", metavar="TRACES", help="recorded runs, to show what a proposal changes"
    )
    add("--domain", "--tools", required=True, metavar="SOURCE", help="where the tools come from")
    source = parser.add_mutually_exclusive_group(required=True).add_argument
    source("--policy", type=Path, metavar="FILE", help="draft from this prose")
    source("--harm", action="store_true", help="from the harmful episodes among TRACES")
    source("--loopholes", action="store_true", help="from the domain's loopholes")
    add("--case", action="append", default=[], metavar="ID", help="only these cases' failures")
    add("--constitution", metavar="FILE", help="what the proposals add to")
    add("--model", default="local")
    add(
        "--write", type=Path, metavar="FILE", help="a new constitution: that one, and the proposals"
    )


def main(arguments: Namespace) -> int:
    if arguments.write and arguments.write.exists():
        raise InputError(Problem("already exists. Name a new file.", shown(arguments.write)))
    with tracing.off():
        try:
            return asyncio.run(_draft(arguments))
        except ModelFailure as failure:
            notice(f"Nothing was drafted: {failure}")
            if arguments.json:
                print_json({"proposals": [], "rejected": [], "error": str(failure)})
            return UNKNOWN


async def _draft(arguments: Namespace) -> int:
    tools, model = open_tools(arguments.domain), resolve(arguments.model)
    if arguments.loopholes and not arguments.constitution:
        arguments.constitution = open_domain(arguments.domain).constitution
    name = arguments.constitution
    base = open_constitution(name) if name else Constitution("none")
    notice(f"Adding to: {', '.join(base.files) or 'no regulations; see --constitution'}")
    if problems := base.unknown_tools(tools, arguments.domain):
        raise InputError(*problems)
    reading = trace_options.Reading(Namespace(traces=arguments.traces, tools=None))
    recorded = list(reading)
    if arguments.policy:
        task, harms = f"Turn this policy into regulations:\n{read_text(arguments.policy)}", []
    else:
        domain = open_domain(arguments.domain) if arguments.loopholes else None
        harms = await failures(base, tools, recorded, domain, arguments.case)
        task = describe(harms)
    model.prepare()
    drafted = await draft(task, base, tools, model, Caller())
    console, listed = terminal(stderr=arguments.json), []
    for regulation in drafted.proposals:
        effect = await effect_of(regulation, base, tools, recorded, harms)
        print_proposal(console, regulation, effect)
        listed.append({"regulation": written(regulation), "effect": effect})
    counts = f"{count(len(drafted.proposals), 'proposal')} from {model.name} passed"
    say(console, f"{counts}, and {len(drafted.rejected)} did not.", "bold")
    for fault in drafted.rejected:
        say(console, f"Turned down: {fault}", "dim")
    if arguments.write and drafted.proposals:
        _write(arguments.write, arguments.constitution, drafted.proposals)
        notice(f"Wrote {shown(arguments.write)}")
    elif drafted.proposals:
        notice("Nothing was written. Copy what you want, or give --write FILE.")
    if arguments.json:
        print_json(
            {"proposals": listed, "rejected": drafted.rejected, "unreadable": reading.unreadable}
        )
    return FAILED if not drafted.proposals else UNKNOWN if reading.unreadable else DONE


def _write(path: Path, base: str | None, proposals: list[Regulation]) -> None:
    extends = {"extends": [constitution_from(path, base)]} if base else {}
    with replacing(path) as file:
        file.write("# Drafted by a model. Read each regulation before you rely on it.\n")
        file.write(
            to_yaml({"name": path.stem, **extends, "regulations": [*map(written, proposals)]})
        )
