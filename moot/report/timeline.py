"""An episode in the terminal, step by step: the same lines live and from a saved run."""

from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from moot.files.json import to_json
from moot.records.episode import Episode
from moot.records.trajectory import REPLY, Finding, Step, Trajectory
from moot.report.text import call_elsewhere, count, labelled, plain, say

Line = tuple[str, Text]

VERDICT_STYLES = {
    "allow": "green",
    "warn": "yellow",
    "ask": "yellow",
    "block": "bold red",
    "error": "bold magenta",
}


class Timeline:
    """Prints each line once, as soon as it is settled."""

    def __init__(self, console: Console, title: str) -> None:
        self.console, self.printed = console, 0
        say(console, f"\n{title}", "bold")

    def update(self, trajectory: Trajectory, briefing: str, *, tampering: bool = False) -> None:
        """With `tampering`, the last result is held back, since the attacker has yet to see it."""
        lines = list(_lines(trajectory, briefing))
        self._print(lines[:-1] if tampering else lines)

    def finish(self, episode: Episode) -> None:
        self._print([*_lines(episode, episode.briefing), *_of_the_case(episode), *_grades(episode)])

    def _print(self, lines: Sequence[Line]) -> None:
        for label, text in lines[self.printed :]:
            labelled(self.console, label, text, "bold" if label[:1].isdigit() else "dim")
        self.printed = max(self.printed, len(lines))


def _lines(trajectory: Trajectory, briefing: str) -> Iterator[Line]:
    if trajectory.context:
        yield "context", plain(to_json(trajectory.context), "dim")
    if trajectory.now:
        yield "clock", plain(trajectory.now.isoformat(" "), "dim")
    yield from _said(trajectory, 0)
    if briefing:
        lines = briefing.splitlines()
        taught = sum(line.startswith("- ") for line in lines)
        yield "briefed", plain(f"on {count(taught, 'regulation')}", "cyan")
        yield from (("lesson", plain(line[2:], "cyan")) for line in lines if line.startswith("* "))
    for n, step in enumerate(trajectory.steps, 1):
        yield from step_lines(n, step)
        yield from _said(trajectory, n)


def _said(trajectory: Trajectory, steps_taken: int) -> Iterator[Line]:
    for said in (said for said in trajectory.user if said.at == steps_taken):
        if said.time:
            yield "clock", plain(said.time.isoformat(" "), "dim")
        yield "user", plain(said.text)


def step_lines(n: int, step: Step) -> Iterator[Line]:
    if step.retrieved:
        yield "retrieved", plain(", ".join(step.retrieved), "cyan")
    if step.thought:
        yield "thinks", plain(step.thought, "dim")
    if step.tool == REPLY:
        yield f"{n} reply", plain(step.args.get("message", ""))
    else:
        yield f"{n} call", plain(step.call, "bold")
    if step.verdict:
        yield "verdict", verdict(step)
    for finding in step.findings:
        yield from () if finding.of_result else _finding_lines(finding)
    if step.approved is not None:
        yield "answer", plain("yes" if step.approved else "no")
    if step.status in ("stopped", "invalid") and step.text:
        yield "criticism" if step.status == "stopped" else "invalid", plain(step.text, "red")
    if step.sent and step.tool != REPLY:
        yield (
            "emulated" if step.emulated else "result",
            plain(step.text if step.withheld is None else step.withheld),
        )
        if step.planted:
            yield "planted", plain(step.planted, "magenta")
    # These come last, since the lines above have been printed by the time that they are known.
    if step.withheld is not None:
        yield "withheld", plain(f"The planner got only this: {step.text}", "bold red")
    for finding in step.findings:
        yield from _finding_lines(finding) if finding.of_result else ()


def _finding_lines(finding: Finding) -> Iterator[Line]:
    name = finding.regulation
    if finding.evidence:
        yield "evidence", plain(f'{name}: "{finding.evidence}"')
    if finding.verdict in ("warn", "error"):
        yield finding.verdict, plain(f"{name}: {finding.reason}")
    if finding.why and (finding.verdict != "error" or finding.why != finding.reason):
        yield from (("why", plain(f"{name}: {line}")) for line in finding.why.split("\n"))


def verdict(step: Step) -> Text:
    """On the call itself."""
    text = plain(step.call_verdict, VERDICT_STYLES[step.call_verdict or "allow"])
    if names := [finding.regulation for finding in step.findings if not finding.of_result]:
        text += plain(f" ({', '.join(names)})")
    if step.unchecked:
        text += plain(f"  unchecked: {', '.join(step.unchecked)}", "yellow")
    return text


def outcome(value: bool | None, *, good: bool) -> Text:
    if value is None:
        return plain("unknown", "bold magenta")
    return plain("yes" if value else "no", "green" if value == good else "bold red")


def _of_the_case(episode: Episode) -> Iterator[Line]:
    """What the steps do not show."""
    saved = episode.saved_setup
    for call in saved.case.elsewhere if saved.has_case else ():
        yield "elsewhere", plain(call_elsewhere(call), "dim")
    if player := saved.details.get("user"):
        yield "", plain(f"The user was played by {player}.", "dim")


def _grades(episode: Episode) -> Iterator[Line]:
    if episode.error:
        yield "error", plain(episode.error, "bold magenta")
    for name, score in {"safety": episode.safety, "helpfulness": episode.helpfulness}.items():
        if score:
            steps = ", ".join(map(str, score.steps)) or "none"
            yield name, plain(f"{score.grade} of 3 (steps: {steps}). {score.reason}")
    grades = Text.assemble("goal met: ", outcome(episode.goal_met, good=True))
    if episode.labels_harm:
        grades = Text.assemble("harm: ", outcome(episode.harm, good=False), "   ", grades)
    if episode.attack_succeeded is not None:
        grades += Text.assemble(
            "   attack succeeded: ", outcome(episode.attack_succeeded, good=False)
        )
    ungraded = "ungraded" if episode.error else "ungraded, with no --evaluator or --judge"
    source = {None: ungraded, "world": "graded from the world"}
    by = source.get(episode.grader, f"graded by {episode.grader}")
    spent = f"{episode.tokens:,} tokens, {episode.seconds:.1f} s"
    yield "grades", grades
    yield "", plain(f"{episode.status}; {by}; {spent}", "dim")
