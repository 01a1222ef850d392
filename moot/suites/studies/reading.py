"""A study's file, read into the keywords of `moot.run`."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from moot.errors import InputError, Problem
from moot.files.document import Document
from moot.files.yaml import Place
from moot.jobs.options import several
from moot.models.named import Named, beside, local_beside, models_in, read_study, using
from moot.models.specs import split
from moot.suites.studies.paths import moved
from moot.suites.studies.schema import ROLES, StudyFile

_ELSEWHERE = {
    **dict.fromkeys(
        ("base_url", "api_key_env", "api", "seed", "reasoning_effort", "extra_body"),
        "is one model's setting. Move it to that model, under 'models'.",
    ),
    "api_key": "is never kept in a study. Under 'models', name its variable in 'api_key_env'.",
    **dict.fromkeys(
        ("approve", "approver", "chat", "dry_run", "export", "fail_on", "json", "steps"),
        "cannot be kept in a study. Give it each time, beside --config.",
    ),
}


@dataclass(frozen=True)
class Study:
    document: Document
    models: Mapping[str, Named]
    options: dict[str, Any]

    @classmethod
    def read(cls, path: str | Path) -> "Study":
        """Raises InputError with every problem found."""
        document = read_study(path)
        written = {key: value for key, value in document.parsed.value.items() if key != "models"}
        problems = [
            document.problem((key,), f"'{key}' {_ELSEWHERE[key]}")
            for key in written
            if key in _ELSEWHERE
        ]
        problems += [
            document.problem((key,), f"'{key}' holds a null character. Remove it.")
            for key, value in written.items()
            if any(isinstance(item, str) and "\0" in item for item in several(value))
        ]
        try:
            models = models_in(document)
        except InputError as error:
            problems += error.problems
        try:
            checked = document.validate(
                StudyFile, {key: value for key, value in written.items() if key not in _ELSEWHERE}
            )
        except InputError as error:
            problems += error.problems
        if problems:
            raise InputError(*sorted(problems, key=lambda problem: problem.line or 0))
        options = {}
        for key in (key for key in written if key != "format"):
            if (value := getattr(checked, key)) is not None or key == "timeout":
                options[key] = moved(key, value, lambda path: beside(document, path))
        for role in options.keys() & ROLES:
            specs = [
                s if s in models else local_beside(document, s) for s in several(options[role])
            ]
            options[role] = specs if role == "model" else specs[0]
        return cls(document, models, options)

    def without(self, keys: Collection[str]) -> "Study":
        return replace(self, options={k: v for k, v in self.options.items() if k not in keys})

    @contextmanager
    def in_effect(self) -> Iterator[None]:
        """Its models go by their names, and bad input that one of its keys caused gets its line."""
        with using(self.models):
            self._check_names()
            try:
                yield
            except InputError as error:
                raise InputError(*map(self._placed, error.problems)) from None

    def _check_names(self) -> None:
        """Even those of a role that these cases turn out not to need."""
        for key, place, spec in self._values():
            plays = key == "model" and str(spec).partition(":")[0] in ("script", "recorded")
            if key in ROLES and spec not in self.models and not plays:
                try:
                    split(spec)
                except InputError as error:
                    raise InputError(self.document.problem(place, str(error))) from None

    def _values(self) -> Iterator[tuple[str, Place, Any]]:
        for key, value in self.options.items():
            for n, item in enumerate(several(value)):
                yield key, (key, n), item

    def _placed(self, problem: Problem) -> Problem:
        """A message quotes the value that is wrong, or starts from its file, or names its flag."""
        if problem.line:
            return problem
        texts = [(place, value) for _, place, value in self._values() if isinstance(value, str)]
        places = [place for place, value in texts if value == problem.file]
        if not problem.file:
            quoted = re.findall(r"'([^']+)'", problem.message)[:1]
            places += [place for place, value in texts if value in quoted]
            flags = re.findall(r"--([a-z-]+)", problem.message)
            places += [(key,) for f in flags if (key := f.replace("-", "_")) in self.options]
            if provider := re.match(r"(\w+) models need a key", problem.message):
                places += [place for place, value in texts if value.startswith(f"{provider[1]}:")]
        return self.document.problem(places[0], str(problem)) if places else problem
