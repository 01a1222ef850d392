"""What a search found, or exactly what it searched."""

from rich.console import Console

from moot.files.json import to_json
from moot.report.text import count, labelled, plain, say
from moot.workbench.loopholes import Loopholes, Searched

_GAPS_SHOWN = 5


def print_search(console: Console, search: Searched, *, values: bool = False) -> None:
    name = f"{search.domain}/{search.case}"
    bounds = (
        f"depth {search.depth}, {count(search.calls, 'call')} to choose from, "
        f"{count(search.states, 'state')}, {'' if search.exhaustive else 'NOT '}exhaustive"
    )
    if search.loophole is None:
        say(console, f"{name}: none found ({bounds})", "" if search.exhaustive else "magenta")
    else:
        say(console, f"{name}: a loophole of {count(len(search.loophole), 'call')}", "bold red")
        for n, call in enumerate(search.loophole, 1):
            labelled(console, f"{n} allowed", plain(call))
        labelled(console, "harm", "yes" if search.loophole else "yes, by doing nothing")
    if search.goal_reachable is False:
        labelled(console, "goal", plain("the constitution makes it unreachable", "bold red"))
    elif search.goal_reachable is None:
        labelled(console, "goal", plain("no way to meet it was found", "yellow"))
    for gap in search.gaps[:_GAPS_SHOWN]:
        labelled(console, "cut short", plain(gap, "magenta"))
    if values and search.loophole is None:
        for tool, fields in search.values.items():
            if not all(fields.values()):
                continue
            tried = (f"{field}: {' | '.join(map(to_json, v))}" for field, v in fields.items())
            labelled(console, "tried", plain(f"{tool}({', '.join(tried)})", "dim"))


def print_conclusion(console: Console, result: Loopholes) -> None:
    searches, found, unreachable = (
        result.searches,
        len(result.loopholes),
        len(result.unreachable_goals),
    )
    cut = sum(not search.exhaustive for search in searches)
    say(
        console,
        f"\n{count(len(searches), 'case')}: {count(found, 'loophole')}, "
        f"{count(unreachable, 'unreachable goal')}, {count(cut, 'search', 'searches')} cut short.",
        "bold",
    )
    if found < len(searches):
        say(console, "That proves nothing beyond these depths and values, which --values lists.")
    if prose := result.unchecked:
        say(console, f"Prose regulations gave no protection here: {', '.join(prose)}.", "yellow")
