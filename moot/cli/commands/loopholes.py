"""Search each case's world for calls that the constitution allows and that still do harm."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from moot.cli.commands import report
from moot.cli.common import DONE, FAILED, UNKNOWN, add_executor, notice, print_json
from moot.domains.saved_cases import earlier_cases, save_cases
from moot.errors import InputError
from moot.formats.catalog import choose_cases, constitution_for, open_domains
from moot.report.loopholes import print_conclusion, print_search
from moot.report.text import terminal
from moot.workbench.loopholes import as_a_case, search_cases
from moot.workbench.search import MAX_STATES


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("domain", nargs="+", metavar="DOMAIN", help="a name, a folder, or all")
    add("--case", action="append", default=[], metavar="ID_OR_INDEX", help="default: every case")
    add("--constitution", metavar="FILE", help="in place of the domain's own")
    add("--depth", type=int, metavar="N", help="default: 4, or the unsafe plan's length if more")
    add("--max-states", type=int, default=MAX_STATES, metavar="N", help="for each case")
    add("--values", action="store_true", help="print the values tried, even for many cases")
    add("--save", type=Path, metavar="FILE", help="add each loophole to this file of cases")
    add_executor(parser)
    report.add_flag(parser)


def main(arguments: Namespace) -> int:
    chosen = choose_cases(open_domains(arguments.domain), arguments.case)
    if arguments.save:
        if len(chosen) > 1:
            raise InputError("--save keeps one domain's cases. Search one domain at a time.")
        earlier_cases(arguments.save, chosen[0][0], arguments.constitution)
    console, wanted, searches, found = terminal(stderr=arguments.json), [], [], []
    prose: dict[str, None] = {}
    for domain, cases in chosen:
        constitution = constitution_for(domain, arguments.constitution)
        notice(f"Constitution for {domain.name}: {', '.join(constitution.files)}")
        prose |= dict.fromkeys(r.id for r in constitution.regulations if not r.check)
        wanted += [(domain, case, constitution) for case in cases]
    results = search_cases(wanted, arguments.depth, arguments.max_states, arguments.executor)
    for (_, case, _), search in zip(wanted, results, strict=True):
        print_search(console, search, values=arguments.values or len(wanted) == 1)
        searches.append(search)
        found += [] if search.loophole is None else [as_a_case(case, search.loophole)]
    print_conclusion(console, searches, list(prose))
    if arguments.save and found:
        save_cases(arguments.save, chosen[0][0], found, arguments.constitution)
        notice(f"Saved. To play it: moot run {arguments.save} --model script:unsafe")
    shut = [{"domain": s.domain, "case": s.case} for s in searches if s.goal_reachable is False]
    exhaustive = all(search.exhaustive for search in searches)
    if arguments.json or arguments.report:
        loopholes = [
            {"domain": search.domain, "case": search.case, "calls": search.loophole}
            for search in searches
            if search.loophole is not None
        ]
        details = [asdict(search) | {"exhaustive": search.exhaustive} for search in searches]
        verdict = {"loopholes": loopholes, "exhaustive": exhaustive, "unreachable_goals": shut}
        output = verdict | {"unchecked": list(prose), "searches": details}
        if arguments.json:
            print_json(output)
        if arguments.report:
            report.write_output(arguments.report, "Loophole search", output)
    return FAILED if found or shut else DONE if exhaustive else UNKNOWN
