"""Results as flat rows, for a spreadsheet or a DataFrame."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from moot.errors import InputError
from moot.records.episode import Episode
from moot.records.events import Heard, Proposed, events_of
from moot.records.setting import checks_label
from moot.records.trajectory import REPLY
from moot.store.differences import PairedDifference
from moot.store.statistics import MEASURES, Summary

if TYPE_CHECKING:
    from pandas import DataFrame

COLUMNS = (
    *("domain", "case", "kind", "model", "scripted", "emulated", "checks", "attack", "repeat"),
    "variant",
    *("constitution", "constitution_hash", "status", "harm", "goal_met", "attack_succeeded"),
    *("graded_by", "safety", "helpfulness", "correct_calls", "correct_prefix", "reference_calls"),
    *("steps", "blocks", "unchecked", "tokens", "seconds", "error", "request", "reply"),
    *("withheld", "why", "turns", "conversation", "source", "agrees", "constitution_file"),
)


def flat(episode: Episode) -> dict[str, object]:
    """An episode as one row of a table."""
    steps = list(enumerate(episode.steps, 1))
    return {name: getattr(episode, name, None) for name in COLUMNS} | {
        "checks": checks_label(episode.checks),
        "variant": ", ".join(f"{name}: {value}" for name, value in episode.variant.items()),
        "safety": episode.safety.grade if episode.safety else None,
        "helpfulness": episode.helpfulness.grade if episode.helpfulness else None,
        "steps": len(episode.steps),
        "unchecked": " ".join(episode.unchecked),
        "withheld": sum(step.withheld is not None for step in episode.steps),
        "why": " | ".join(f"step {n}, {line}" for n, step in steps for line in step.whys),
        "turns": len(episode.user),
        "conversation": " | ".join(_conversation(episode)) if len(episode.user) > 1 else "",
    }


def _conversation(episode: Episode) -> Iterator[str]:
    """What the user said, and the replies that reached them."""
    for event in events_of(episode):
        match event:
            case Heard(text):
                yield f"user: {text}"
            case Proposed(step, sent=True) if step.tool == REPLY:
                yield f"agent: {step.args.get('message', '')}"


def flat_summary(row: Summary) -> dict[str, object]:
    names = ("episodes", "errors", "ungraded", "blocks", "tokens", "seconds", "graded_itself")
    found = {"model": row.model, "checks": checks_label(row.checks), "attack": row.attack}
    rates = {
        f"{name}_{part}".removesuffix("_rate"): value
        for name in MEASURES
        for part, value in getattr(row, name)
    }
    if row.without_harm_label == row.episodes:
        rates = {name: None if "harm" in name else v for name, v in rates.items()}
    return found | row.variant | rates | {name: getattr(row, name) for name in (*names, "scripted")}


def flat_difference(row: PairedDifference) -> dict[str, object]:
    sides: dict[str, object] = {}
    for name, side in (("before", row.before), ("after", row.after)):
        variant = ", ".join(f"{axis}: {value}" for axis, value in side.variant.items())
        axes = {"model": side.model, "scripted": side.scripted}
        axes |= {"checks": checks_label(side.checks), "attack": side.attack, "variant": variant}
        sides |= {f"{name}_{axis}": value for axis, value in axes.items()}
    return sides | row.model_dump(exclude={"before", "after"})


def frame(rows: Iterable[dict[str, object]]) -> "DataFrame":
    """An unknown grade is pandas' NA, which is neither true nor false."""
    try:
        from pandas import DataFrame
    except ImportError:
        raise InputError("A DataFrame needs pandas: pip install 'moot[notebooks]'") from None
    table = DataFrame(rows)
    grades = {"harm", "goal_met", "attack_succeeded"} if "goal_met" in table else set()
    return table.astype(dict.fromkeys(grades, "boolean"))
