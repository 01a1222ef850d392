"""Show what each regulation prevents and costs, and why each harm got through."""

import asyncio
from argparse import ArgumentParser, Namespace
from functools import cache

from moot.cli import trace_options
from moot.cli.common import DONE, UNKNOWN, notice, print_json
from moot.cli.judge_option import judge_from
from moot.domains import loading
from moot.domains.domain import Domain
from moot.errors import InputError
from moot.formats.catalog import constitution_for, likely_domain, open_domain
from moot.report.coverage import print_coverage
from moot.report.text import terminal
from moot.workbench.coverage import Coverage
from moot.workbench.replay import replay


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("constitution", metavar="CONSTITUTION", help="a file, or a built-in name")
    trace_options.add_arguments(parser, "*")
    parser.add_argument("--domain", help="also play this domain's reference plans")


def main(arguments: Namespace) -> int:
    reading = trace_options.Reading(arguments)
    constitution = reading.constitution(arguments.constitution)
    domain = open_domain(arguments.domain) if arguments.domain else likely_domain(constitution)
    coverage = Coverage(constitution)
    if arguments.domain or not arguments.traces:
        if domain is None or domain.world_type is None:
            raise InputError("Name some traces, or a --domain whose reference plans can be played.")
        constitution_for(domain, arguments.constitution)
        notice(f"Playing the reference plans of {domain.name}: scripts, not a model.")
        coverage.add_plans(domain)
    asyncio.run(_add_traces(coverage, reading, domain, arguments))
    warnings, records = reading.warnings(constitution), coverage.records()
    print_coverage(terminal(stderr=arguments.json), coverage, arguments.all)
    if arguments.json:
        found = {"regulations": records, "escapes": coverage.escapes, "evidence": coverage.evidence}
        print_json(found | {"unreadable": reading.unreadable, "warnings": warnings})
    broken = coverage.unknown or any(record.broke for record in records)
    return UNKNOWN if broken or reading.unreadable else DONE


async def _add_traces(
    coverage: Coverage, reading: trace_options.Reading, domain: Domain | None, arguments: Namespace
) -> None:
    judge, built_in = judge_from(arguments), cache(loading.load)
    for trace in reading:
        name = trace.episode.domain if trace.episode else ""
        world = domain or (built_in(name) if name in loading.built_in() else None)
        coverage.add_trace(await replay(coverage.constitution, trace, reading.tools, judge), world)
