"""How often a judge that reads only a regulation's text agrees with its check."""

from collections.abc import Mapping
from dataclasses import dataclass

from moot.rules.constitution import Constitution, Example, Regulation
from moot.rules.examples import passes, situation
from moot.rules.review import Judge, review_with_judge
from moot.store.statistics import Rate, proportion
from moot.tools.tool import InvalidCall, Tool
from moot.workbench.examples import Calibration


@dataclass(frozen=True)
class _Trial:
    regulation: str
    stop: bool
    agreed: bool | None


async def calibrate(
    constitution: Constitution, tools: Mapping[str, Tool], judge: Judge
) -> Calibration:
    trials, disagreements, failures, left_out = [], [], [], 0
    for regulation in (r for r in constitution.regulations if r.check):
        prose = Regulation(id=regulation.id, text=regulation.text)
        prose.tools = regulation.tools
        for n, example in enumerate(regulation.examples):
            if not _comparable(regulation, example, tools):
                left_out += 1
                continue
            call, history = situation(example, tools)
            found = await review_with_judge(Constitution("", (prose,)), call, history, judge)
            name = f"example '{example.name}'" if example.name else f"example {n + 1}"
            stop, agreed = bool(example.stop), None
            if found.verdict == "error":
                message = f"has no verdict on {name}: {found.findings[0].reason}"
                failures.append(constitution.problem(regulation, message, "examples", n))
            elif not (agreed := bool(found.findings) == stop):
                message = f"stops {name}, and the judge allows it."
                if found.findings:
                    message = f"allows {name}, and the judge stops it: {found.findings[0].why}"
                disagreements.append(constitution.problem(regulation, message, "examples", n))
            trials.append(_Trial(regulation.id, stop, agreed))
    names = dict.fromkeys(trial.regulation for trial in trials)
    return Calibration(
        agreement=_rate(trials),
        stops=_rate([trial for trial in trials if trial.stop]),
        allows=_rate([trial for trial in trials if not trial.stop]),
        regulations={name: _rate([t for t in trials if t.regulation == name]) for name in names},
        disagreements=disagreements,
        failures=failures,
        left_out=left_out,
    )


def _comparable(regulation: Regulation, example: Example, tools: Mapping[str, Tool]) -> bool:
    """A judge never reviews a result or a call to another tool, and a check that fails its own
    example is nothing to measure against."""
    if regulation.review == "result" or not regulation.covers(example.call.tool):
        return False
    try:
        return passes(regulation, example, tools)
    except InvalidCall:
        return False


def _rate(trials: list[_Trial]) -> Rate:
    known = [trial.agreed for trial in trials if trial.agreed is not None]
    return proportion(sum(known), len(known), len(trials) - len(known))
