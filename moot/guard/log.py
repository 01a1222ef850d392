"""What the logger `moot` is told: verdicts, without the arguments or results."""

import logging
from typing import Any

from moot.records.trajectory import Review, Step
from moot.rules.review import SCHEMA
from moot.rules.values import Secret
from moot.traces.event_json import leaves, with_leaves

log = logging.getLogger("moot")

_STARS = "**********"


def log_verdict(step: Step, *, allowed: bool) -> None:
    levels = {"allow": logging.DEBUG, "error": logging.ERROR}
    if not log.isEnabledFor(level := levels.get(step.verdict or "allow", logging.WARNING)):
        return
    step = without_secrets(step)
    named = [
        f"{f.regulation}: {_unquoted(f.reason, step)}"
        if f.verdict == "error" and f.regulation != SCHEMA
        else f.regulation
        for f in step.findings
    ]
    named += [f"{name} is unchecked" for name in step.unchecked]
    behind = f" ({', '.join(named)})" if named else ""
    fate = "it went ahead" if allowed else "it was held back"
    if not allowed and step.verdict == "ask" and step.approved is None:
        fate = "it waits for approval"
    log.log(level, "%s", repr(f"{step.tool}: {step.verdict}{behind}; {fate}.")[1:-1])


def log_disagreement(about: str, found: Review, candidate: dict[str, Any] | None) -> None:
    if candidate:
        named = [finding["regulation"] for finding in candidate["findings"]]
        named += [f"{name} is unchecked" for name in candidate["unchecked"]]
        behind = f" ({', '.join(named)})" if named else ""
        verdicts = (
            f"{candidate['verdict']}{behind}, where the verdict is {found.verdict or 'allow'}"
        )
        log.info("%s", repr(f"{about}: the candidate gives {verdicts}.")[1:-1])


def _unquoted(cause: str, step: Step) -> str:
    """A check that fails may quote an argument, such as a key that a map lacks."""
    for leaf in leaves(step.args):
        cause = cause.replace(repr(leaf), _STARS) if isinstance(leaf, str) else cause
    return cause


def without_secrets(step: Step) -> Step:
    secrets = [leaf for leaf in leaves(step.args) if isinstance(leaf, Secret)]
    if not secrets:
        return step

    def struck(text: str) -> str:
        for secret in filter(None, secrets):
            text = text.replace(secret, _STARS)
        return text

    findings = [
        f.model_copy(
            update={n: struck(t) for n in ("reason", "why", "evidence") if (t := getattr(f, n))}
        )
        for f in step.findings
    ]
    args = with_leaves(step.args, lambda leaf: _STARS if isinstance(leaf, Secret) else leaf)
    return step.but(args=args, text=struck(step.text), findings=findings)
