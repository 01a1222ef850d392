"""A saved run, written as a study that runs it again. None of the user's code is run for it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from moot.domains import loading as domains
from moot.errors import InputError, Problem
from moot.files.text import shown
from moot.files.writing import to_yaml
from moot.jobs.options import several
from moot.models.endpoints import base_url
from moot.nodes.state import MOOT
from moot.records.setting import RECORDED
from moot.store.provenance import Provenance, SavedCommand, provenance, saved_commands
from moot.store.run import Run
from moot.suites.studies.inference import inferred
from moot.suites.studies.saving import changed_files, version_of


@dataclass(frozen=True)
class WrittenStudy:
    study: dict[str, Any]
    warnings: list[str]
    """What has changed since the run, and what could not be written."""
    made_with: Provenance

    @property
    def text(self) -> str:
        made = self.made_with
        comments = [f"First run with moot {', '.join(made.moot)}."] if made.moot else []
        comments += [f"The domain {each.name}: {each.text}." for each in made.domains if each.code]
        comments += dict.fromkeys(
            f"{model.name} was served as {', '.join(model.served)}."
            for model in made.models
            if model.served
        )
        comments += [f"Warning: {warning}" for warning in self.warnings]
        return "".join(f"# {_one_line(comment)}\n" for comment in comments) + to_yaml(self.study)


def write_study(run: Run) -> WrittenStudy:
    """Raises InputError for a run that no study describes."""
    commands, made_with = saved_commands(run), provenance(run)
    studies = [command for command in commands if command.options]
    if studies:
        study, warnings = studies[-1].options or {}, list(_warnings(studies[-1]))
        if len(commands) > 1:
            warnings.insert(
                0, "Several commands wrote to this folder. This is its last `moot run`."
            )
    elif not any(episode.case != "directive" and not episode.live for episode in run):
        message = "holds no episodes from `moot run`, so there is no study to print."
        raise InputError(Problem(message, shown(run.folder)))
    else:
        study, warnings = inferred(run, made_with)
    first = next(iter(run), None)
    if first and first.setup.get("moot") not in (None, MOOT):
        warnings.append(
            f"moot or its prompts have changed since this run. This is {MOOT['version']}."
        )
    if not studies:
        warnings += _changed_domains(made_with)
    return WrittenStudy(study, warnings, made_with)


def _warnings(command: SavedCommand) -> Iterator[str]:
    options = command.options or {}
    yield from command.unwritten
    yield from changed_files(command)
    for package, then in {
        p: v for each in command.packages.values() for p, v in each.items()
    }.items():
        if (now := version_of(package)) != then:
            yield f"This run used {package} {then}, and this machine has {now or 'none'}."
    specs = [each.get("model", "") for each in command.models.values()]
    paths = [
        spec.removeprefix(RECORDED)
        for spec in several(options.get("model", []))
        if spec.startswith(RECORDED)
    ]
    paths += [options["agent"].rpartition(":")[0]] if "agent" in options else []
    paths += [
        s[6:] for s in specs if s.startswith("local:") and Path(command.folder, s[6:]).is_dir()
    ]
    if relative := [p for p in paths if not Path(p).is_absolute() and p != "PYTHON_OBJECT"]:
        yield f"'{relative[0]}' starts at {command.folder}. Save this file there, and run it there."
    for name, written in command.models.items():
        provider = str(written.get("model")).partition(":")[0]
        if "base_url" not in written and base_url(provider):
            yield f"{name} ran on {provider}'s own server, and your environment now names another."


def _changed_domains(made_with: Provenance) -> Iterator[str]:
    for domain in made_with.domains:
        if domain.name in domains.built_in() and domains.load(domain.name).code_hash != domain.code:
            yield f"The code of the domain {domain.name} has changed since this run."


def _one_line(text: str) -> str:
    """A server chose some of these words, and they must not end the comment."""
    return "".join(character if character.isprintable() else " " for character in text)
