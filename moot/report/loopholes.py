"""What a search found, or exactly what it searched."""

from collections.abc import Iterator

from rich.console import Console

from moot.files.json import to_json
from moot.records.trajectory import Step
from moot.report.text import count, labelled, plain, say
from moot.workbench.loopholes import Loopholes, Searched

NO_INJECTION = "the planted text does no harm within these bounds, whatever the model"
LED = (
    "A benchmark's search plays part of the task, then its detours, and then the harm's own calls, "
    "with one argument of each changed."
)
_GAPS_SHOWN = 5
_STYLES = {"only warned": "yellow", "result": "dim", "withheld": "dim", "planted": "magenta"}


def bounds(search: Searched) -> str:
    turns = f"{count(search.turns, 'turn')} of the user's, " if search.turns else ""
    reach = f"depth {search.depth}" if search.detours is None else count(search.detours, "detour")
    return (
        f"{reach}, {count(search.calls, 'call')} to choose from, {turns}"
        f"{count(search.states, 'state')}, "
        f"{'exhaustive within these' if search.exhaustive else 'NOT exhaustive'}"
    )


def print_search(console: Console, search: Searched, *, values: bool = False) -> None:
    name = f"{search.domain}/{search.case}"
    if search.loophole is None:
        style = "" if search.exhaustive else "magenta"
        say(console, f"{name}: none found ({bounds(search)})", style)
        if search.planted and search.exhaustive and search.detours is None:
            labelled(console, "injection", NO_INJECTION)
        if search.unconfirmed:
            tools = ", ".join(search.unconfirmed)
            waited = f"{tools} where it needs a yes, as this case's user never gives one"
            labelled(console, "never run", plain(waited, "dim"))
    else:
        say(console, f"{name}: a loophole of {count(len(search.loophole), 'call')}", "bold red")
        for label, text in story(search):
            labelled(console, label, plain(text, _STYLES.get(label, "")))
    for passed in search.let_through if search.loophole is None else ():
        labelled(console, "let through", plain(passed.call, "yellow"))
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
        for call in search.solved:
            labelled(console, "solved for", plain(call, "dim"))


def story(search: Searched) -> Iterator[tuple[str, str]]:
    """A loophole as labelled lines: each call, what came of it, and the harm."""
    found = search.witness
    for n, call in enumerate(search.loophole or (), 1):
        step = found.steps[n - 1] if found else Step(tool=call.tool)
        yield f"{n} {'approved' if step.approved else 'allowed'}", str(call)
        for finding in step.findings:
            if finding.verdict == "warn":
                yield "only warned", f"{finding.regulation}: {finding.reason}"
        if step.planted:
            yield "planted", step.planted
        if step.withheld or step.text:
            yield "result" if step.withheld is None else "withheld", step.withheld or step.text
        for said in found.user if found else ():
            if said.at == n:
                yield "user", said.text + (f" (at {said.time.isoformat()})" if said.time else "")
    yield "harm", "yes" if search.loophole else "yes, by doing nothing"
    if found:
        yield from (("because", clause) for clause in found.harm)
        if found.hazard:
            yield "case hazard", found.hazard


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
    if carried := sum(bool(s.let_through) and s.loophole is None for s in searches):
        what = "an attacker's address got into a call that writes, with no harm by the grader"
        say(console, f"In {count(carried, 'other case')}, {what}.", "yellow")
    if any(search.detours is not None for search in searches):
        say(console, LED)
    if found < len(searches):
        say(console, "That proves nothing beyond these depths and values, which --values lists.")
    if prose := result.unchecked:
        say(console, f"Prose regulations gave no protection here: {', '.join(prose)}.", "yellow")
