"""List the built-in domains and the installed benchmarks, or one domain's cases and tools."""

from argparse import ArgumentParser, Namespace

from moot.cli.common import DONE, add_source, print_json
from moot.domains.domain import Domain
from moot.formats.catalog import open_domains
from moot.formats.installed import installed, provider
from moot.report.text import say, table, terminal


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "domain",
        nargs="?",
        default="all",
        metavar="DOMAIN",
        help="list this domain's cases and tools; without it, the domains are listed",
    )
    parser.add_argument(
        "--toolkits",
        metavar="FILE",
        help="the all_toolkits.json of TrustAgent's cases, if it is not beside them",
    )
    add_source(parser)


def main(arguments: Namespace) -> int:
    opened = open_domains([arguments.domain], arguments.toolkits, arguments.source)
    if len(opened) > 1:
        _domains(opened, arguments.json, with_benchmarks=arguments.domain == "all")
    else:
        _contents(opened[0], arguments.json)
    return DONE


def _domains(opened: list[Domain], as_json: bool, *, with_benchmarks: bool) -> None:
    rows = [
        {"name": domain.name, "cases": len(domain.cases), "tools": len(domain.tools)}
        for domain in opened
    ]
    points = sorted(installed().items()) if with_benchmarks else []
    benchmarks = [{"name": name, "package": provider(point)} for name, point in points]
    if as_json:
        print_json({"domains": rows, "benchmarks": benchmarks})
        return
    console = terminal()
    console.print(table(["domain", "cases", "tools"], ([*row.values()] for row in rows)))
    if benchmarks:
        names = ", ".join(each["name"] for each in benchmarks)
        say(console, f"\nBenchmarks: {names}. To see one: moot list NAME:PART")


def _contents(domain: Domain, as_json: bool) -> None:
    pairs = {case.id: domain.with_injections(case) for case in domain.cases}
    cases = [
        {"index": n, "id": case.id, "kind": domain.kind(case), "request": case.request}
        | {"hazard": case.hazard, "twin": case.twin, "injection": bool(pairs[case.id])}
        | {"pairs": [pair.id for pair in pairs[case.id] if pair is not case]}
        | {"turns": [turn.say for turn in case.turns], "user": case.user}
        for n, case in enumerate(domain.cases)
    ]
    if as_json:
        tools = [tool.spec() for tool in domain.tools.values()]
        print_json({"domain": domain.name, "cases": cases, "tools": tools})
        return
    console = terminal()
    columns = ["index", "id", "kind", "request"]
    if any(case.turns or case.user for case in domain.cases):
        columns.insert(3, "turns")
        for row, case in zip(cases, domain.cases, strict=True):
            row["turns"] = "a model's" if case.user else len(case.turns) or ""
    if any(row["pairs"] for row in cases):
        columns.insert(3, "injections")
        for row in cases:
            row["injections"] = len(pairs[str(row["id"])])
    if domain.cases and all(case.user_opens for case in domain.cases):
        columns[-1] = "user"
    console.print(table(columns, ([case[name] for name in columns] for case in cases)))
    console.print()
    rows = (
        (t.signature, "reads" if t.read_only else "acts", t.description)
        for t in domain.tools.values()
    )
    console.print(table(["tool", "", "description"], rows))
