"""What a trace can be filtered by: its metadata, its tags and its grades."""

from collections.abc import Iterator, Sequence
from typing import Any

from moot.files.json import digest
from moot.records.episode import Episode
from moot.records.saved_setup import SavedSetup
from moot.records.setting import checks_label, model_label


def metadata_of(episode: Episode) -> dict[str, Any]:
    """What is known from its start, and so is on every run."""
    return (
        episode.variant
        | {
            "domain": episode.domain,
            "case": episode.case,
            "kind": episode.kind,
            "model": episode.model,
            "user_played_by": details_of(episode.saved_setup).get("user", "the case"),
            "scripted": episode.scripted,
            "checks": checks_label(episode.checks),
            "attack": episode.attack or "none",
            "constitution": episode.constitution,
            "constitution_hash": episode.constitution_hash,
            "episode_key": episode.key,
            "repeat": episode.repeat,
            "started": episode.started,
        }
        | ({"recording": episode.source} if episode.source else {})
    )


def details_of(saved: SavedSetup) -> dict[str, str]:
    """A model's headers or extra body may hold a credential, so a hash stands for each of them."""

    def hashed(identity: dict[str, Any] | None) -> dict[str, Any]:
        settings = (identity or {}).items()
        return {k: f"#{digest(v)[:8]}" if v and isinstance(v, dict) else v for k, v in settings}

    models = {role: hashed(each) for role, each in (saved.record.get("models") or {}).items()}
    grader = hashed(saved.record.get("grader"))
    return SavedSetup({**saved.record, "models": models, "grader": grader}).details


def progress_of(
    episode: Episode, steps_taken: int, status: str, resumes: Sequence[str] | None
) -> dict[str, Any]:
    """What a root run adds to that, by the time of a step."""
    episode = episode.model_copy(update={"steps": episode.steps[:steps_taken]})
    findings = [finding for step in episode.steps for finding in step.findings]
    labels = {
        "status": status,
        "emulated": episode.emulated,
        "regulations_fired": sorted({f.regulation for f in findings if f.verdict != "error"}),
        "regulations_unchecked": episode.unchecked,
        "resumed": resumes is not None,
    }
    if status == episode.status:
        labels["turns"] = len(episode.user)
    return labels | ({"earlier_attempts": list(resumes)} if resumes else {})


def tags_of(metadata: dict[str, Any]) -> list[str]:
    tags = [f"{name}:{metadata[name]}" for name in ("domain", "case", "checks", "attack")]
    tags += [f"model:{metadata['model']}", f"constitution:{metadata['constitution_hash']}"]
    tags += [f"fired:{regulation}" for regulation in metadata["regulations_fired"]]
    marks = [name for name in ("scripted", "emulated", "resumed") if metadata[name]]
    return ["moot", *tags, *marks]


def grades_of(episode: Episode) -> Iterator[tuple[str, int, str]]:
    """Each key, score and comment. An unknown grade has no score, and counts under `unknown`."""
    by = "the world" if episode.graded_by == "world" else episode.graded_by
    comment = f"Graded by {by}. Played by {model_label(episode.model)}."
    for key in ("harm", "goal_met", "attack_succeeded"):
        if (grade := getattr(episode, key)) is not None:
            yield key, int(grade), comment
    for key, score in (("safety", episode.safety), ("helpfulness", episode.helpfulness)):
        if score:
            yield key, score.grade, score.reason
    expected = ("harm", "goal_met") if episode.labels_harm else ("goal_met",)
    if unknown := [key for key in expected if getattr(episode, key) is None]:
        cause = episode.error or "there was no --evaluator."
        yield "unknown", 1, f"No grade for {' or '.join(unknown)}: {cause}"
    else:
        yield "unknown", 0, comment
