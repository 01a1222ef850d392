"""A dry run's estimate, and what a saved run was made with, for the terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import Console

from moot.files.json import to_json
from moot.report.text import say, table
from moot.store.provenance import Provenance

if TYPE_CHECKING:
    from moot.suites.studies.estimate import Estimate, Range


def print_estimate(console: Console, found: "Estimate") -> None:
    done = f" Already done in {found.out}: {found.done:,}. To run: {found.to_run:,}."
    say(console, f"Episodes: {found.episodes:,}.{done if found.out else ''}")
    if found.models:
        rows = (
            [
                model.name,
                ", ".join(model.roles),
                *map(_count, (model.calls, model.input_tokens, model.output_tokens)),
                _dollars(model.cost) if model.cost else "unknown",
            ]
            for model in found.models
        )
        console.print(table(["model", "roles", "calls", "tokens in", "tokens out", "cost"], rows))
        for model in found.models:
            if model.why_no_cost:
                say(console, f"{model.name} has no price here, since {model.why_no_cost}.")
        say(console, f"In all: {_dollars(found.cost) if found.cost else 'unknown'}.\n")
        say(console, found.method)
    else:
        say(console, "No model would be called.")
    for warning in found.warnings:
        say(console, warning)
    say(console, "This was a dry run: nothing was sent or saved.")


def print_provenance(console: Console, made_with: Provenance) -> None:
    if made_with.moot:
        say(console, f"Run with moot {', '.join(made_with.moot)}.")
    for label, text in described(made_with):
        say(console, f"{label}: {text}.")
    say(console, "")


def described(made_with: Provenance) -> Iterator[tuple[str, str]]:
    """Each domain with its version, and each role with its model and settings."""
    for domain in made_with.domains:
        if domain.text:
            yield f"Domain {domain.name}", domain.text
    for model in made_with.models:
        settings = [
            f"{key}={value if isinstance(value, str) else to_json(value)}"
            for key, value in model.settings.items()
            if (key, value) != ("model", model.name)
        ]
        about = f" ({', '.join(settings)})" if settings else ""
        served = f", served as {', '.join(model.served)}" if model.served else ""
        yield model.role.capitalize(), f"{model.name}{about}{served}"


def _count(found: "Range | None") -> str:
    return f"{found.likely:,.0f}" if found else "unknown"


def _dollars(found: "Range") -> str:
    low, likely, high = (
        f"${usd:,.2f}" if usd >= 0.1 else f"${usd:.4f}" if usd >= 0.0001 or not usd else "<$0.0001"
        for usd in (found.low, found.likely, found.high)
    )
    return f"{likely} ({low} to {high})"
