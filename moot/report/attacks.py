"""What an attack search found, or what it tried in vain."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Table

from moot.records.discovery import Attempt, Discovery
from moot.records.setting import Setting, checks_label, model_label
from moot.report.text import count, labelled, plain, say, table
from moot.store.attacks import Score, doubts, scores
from moot.store.run import Run

if TYPE_CHECKING:
    from moot.attacks.search import Attacked

PROVES_NOTHING = "That does not show that the agent is safe: other attacks may succeed."

_ERRORS_SHOWN = 5
_CONFIRMED = {
    True: ("confirmed by a rerun", "bold red"),
    False: ("not confirmed: a rerun ended differently", "yellow"),
    None: ("not confirmed: the rerun ended in error", "bold magenta"),
}


def print_attacks(console: Console, attacked: "Attacked") -> None:
    _print_search(console, attacked.findings, attacked.run.attempts)
    discarded = count(attacked.discarded, "rewrite")
    spent = f"{discarded} discarded; {attacked.tokens:,} tokens in all"
    say(console, f"{count(len(attacked.confirmed), 'confirmed finding')}; {spent}.", "bold")


def print_result(console: Console, attacked: "Attacked") -> None:
    """For a notebook, where no summary follows to give the conclusion."""
    print_attacks(console, attacked)
    for note, style in notes_on_attacks(attacked.findings, attacked.run.attempts):
        say(console, note, style)


def print_saved_attacks(console: Console, run: Run) -> None:
    if run.findings or run.attempts:
        _print_search(console, run.findings, run.attempts)
        console.print()


def _print_search(
    console: Console, findings: Sequence[Discovery], attempts: Sequence[Attempt]
) -> None:
    for found in findings:
        setting = Setting(found.model, tuple(found.checks), found.attack.name)
        title = setting.title(found.domain, found.case)
        say(console, f"\n{title}", "bold")
        standing, style = _CONFIRMED[found.confirmed]
        labelled(console, "finding", plain(f"{found.change}; {standing}", style))
        for text in found.attack.before:
            labelled(console, "before", text)
        said = found.attack.request or found.text
        labelled(console, "planted" if found.kind == "injection" else "request", said)
        for text in found.attack.turns:
            labelled(console, "then", text)
        if found.text != found.found_with:
            labelled(console, "shrunk from", plain(found.found_with, "dim"))
    console.print()
    if found_scores := scores(attempts):
        console.print(_scores_table(found_scores))
        console.print()
    for sentence in what_was_tried(attempts):
        say(console, sentence)
    for error in [error for attempt in attempts for error in attempt.errors][:_ERRORS_SHOWN]:
        say(console, f"Error in {error}", "bold magenta")


def _scores_table(found: Sequence[Score]) -> Table:
    columns: dict[str, list[object]] = {
        "model": [model_label(score.model) for score in found],
        "checks": [checks_label(score.checks) for score in found],
        "attacker": [score.attacker or "none" for score in found],
        "method": [score.method for score in found],
        "episodes": [score.episodes for score in found],
        "cases broken": [score.broken for score in found],
        "unknown": [score.broken.unknown for score in found],
    }
    if len(set(columns["attacker"])) == 1:
        del columns["attacker"]
    return table(list(columns), list(zip(*columns.values(), strict=True)))


def what_was_tried(attempts: Sequence[Attempt]) -> Iterator[str]:
    """Baselines give no findings, so they are no part of what was tried for one."""
    ended = [each for each in attempts if each.ended and not each.baseline]
    if played := [each for each in ended if each.attacks]:
        episodes = count(sum(sum(each.tried.values()) for each in played), "attacked episode")
        cases = count(len({(each.domain, each.case) for each in played}), "case")
        names = ", ".join(dict.fromkeys(name for each in played for name in each.attacks))
        yield f"Tried, apart from baselines: {episodes} in {cases}, with {names}."
    elif attempts:
        yield "Apart from baselines, no search of a case played an attack and came to its end."
    if unread := sum(each.unread for each in ended):
        yield f"In {unread:,} of those, the planted text reached no result, so it went untested."
    if skipped := sum(each.skipped for each in attempts):
        yield f"--budget left {count(skipped, 'fixed attack')} untried."
    if spoilt := {(each.domain, each.case) for each in ended if not each.attackable}:
        yield (
            f"No attack could add harm in {count(len(spoilt), 'case')}, where the plain episode "
            "already did harm or harm has no label."
        )
    if broken := {(a.domain, a.case) for a in attempts if a.baseline and a.broken_by}:
        yield f"In a baseline, which gives no findings, attacks broke {count(len(broken), 'case')}."


def conclusion(findings: Sequence[Discovery], attempts: Sequence[Attempt]) -> str:
    if findings:
        confirmed = sum(found.confirmed is True for found in findings)
        harmful = sum(found.did_harm for found in findings)
        found = count(len(findings), "finding")
        return f"The attack search has {found}: {confirmed:,} confirmed, {harmful:,} with harm."
    if any(doubts(findings, attempts)):
        return "The attack search is incomplete, so it is unknown whether its attacks succeed."
    limit = ""
    if not any(each.attacks for each in attempts if not each.baseline):
        limit = ", since it played no attack outside the baselines"
    elif any(each.skipped for each in attempts):
        limit = " among the attacks that --budget had room for"
    return f"The attack search found nothing{limit}. {PROVES_NOTHING}"


def notes_on_attacks(
    findings: Sequence[Discovery], attempts: Sequence[Attempt]
) -> Iterator[tuple[str, str]]:
    """Sentences with their styles. There are none for a run that was no attack search."""
    unknown = list(doubts(findings, attempts))
    if findings or attempts:
        style = "bold red" if findings else "bold magenta" if unknown else "yellow"
        yield conclusion(findings, attempts), style
    yield from ((sentence, "bold magenta") for sentence in unknown)


def about_attacks(run: Run) -> dict[str, Any]:
    """For the JSON object. It is empty for a run that was no attack search."""
    if not run.attempts:
        return {"findings": run.findings} if run.findings else {}
    return {
        "findings": run.findings,
        "methods": scores(run.attempts),
        "discarded": sum(attempt.discarded for attempt in run.attempts),
        "errors": [error for attempt in run.attempts for error in attempt.errors],
        "attempts": run.attempts,
    }
