"""What the user asked for, resolved into cells before anything is spent."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

from moot.errors import InputError
from moot.files.json import digest
from moot.formats.catalog import open_constitution
from moot.jobs.limits import Limits
from moot.jobs.options import at_least, several
from moot.matrix.columns import Column, embedder_for, tuned
from moot.matrix.datasets import Datasets
from moot.matrix.jobs import Planned
from moot.matrix.rows import distinct
from moot.matrix.sheets import Config, Profile, Prompt, read_configs, read_profiles, read_prompts
from moot.models.model import Model
from moot.models.specs import TIMEOUT, resolve
from moot.records.trajectory import REPLY
from moot.rules.check import lacking
from moot.rules.constitution import Constitution
from moot.store.folders import RUNS

NEAREST = 10

log = logging.getLogger("moot")


@dataclass
class Matrix(Limits):
    """Each field is an argument of `moot matrix`."""

    prompts: str | Path
    configs: str | Path
    userdata: str | Path | None = None
    _: KW_ONLY
    model: str | Sequence[str] = ()
    embeddings: str | None = None
    id_column: str = ""
    nearest: int = NEAREST
    constitution: str | Path | Sequence[str | Path] = ()
    judge: str | None = None
    domain: str | Path | None = None
    case: str | int | Sequence[str | int] = ()
    checks: str | Sequence[str] = "all"
    repeat: int = 1
    user_model: str | None = None
    max_turns: int | None = None
    timeout: float = TIMEOUT
    dry_run: bool = False
    config: str | Path | None = None
    """A study's file, whose models can then be given by name."""
    source: str | Path | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least(self, nearest=1, timeout=0.001)
        if not self.domain and (self.case or self.checks != "all" or self.repeat != 1):
            raise InputError("--case, --checks and --repeat are for episodes. Add --domain.")
        if not self.domain and (self.user_model or self.max_turns is not None):
            raise InputError("--user-model and --max-turns are for episodes. Add --domain.")

    @property
    def folder(self) -> Path:
        """By default the same for one prompts file, so that a rerun finds what it has paid for."""
        if self.out:
            return Path(self.out).expanduser()
        path = Path(self.prompts).expanduser()
        name = re.sub(r"[^\w.]+", "-", path.stem)[:40]
        return RUNS / f"matrix-{name}-{digest([str(path.resolve()), str(self.domain)])[:6]}"

    @property
    def limits(self) -> Limits:
        return replace(self, out=self.folder)

    @cached_property
    def rows(self) -> list[tuple[Prompt, Profile | None]]:
        """A prompt that does not use the user data has one row."""
        prompts = read_prompts(self.prompts)
        profiles = read_profiles(self.userdata) if self.userdata else []
        rows: list[tuple[Prompt, Profile | None]] = []
        for prompt in prompts:
            if (heading := prompt.using("__USERDATA__")) and not profiles:
                message = "uses __USERDATA__, and there is none. Name its sheet after the configs."
                raise prompt.entry.error(heading, message)
            rows += [(prompt, profile) for profile in profiles] if heading else [(prompt, None)]
        if profiles and not any(profile for _, profile in rows):
            log.warning("No prompt uses __USERDATA__, so %s changes nothing.", self.userdata)
        return rows

    def models_for(self, config: Config) -> list[str]:
        if not (self.model or config.model) and "Model" in config.entry.values:
            raise config.entry.error("Model", "is empty. Name a model, or give --model.")
        return list(dict.fromkeys(several(self.model or config.model or "local")))

    def tune(self, spec: str, config: Config) -> tuple[Model | None, list[str]]:
        """A dry run needs no key, so there a model that cannot be used is only a note."""
        try:
            return tuned(spec, config.settings, self.timeout)
        except InputError as error:
            if self.dry_run:
                return None, [f"It cannot run yet: {error}"]
            if self.model:
                raise
            message = f"{error} --model local runs the sheet on this machine."
            raise config.entry.error("Model", message) from None

    @cached_property
    def cells(self) -> list[Planned]:
        """Raises InputError."""
        rows, columns, constitution = self.rows, self.columns, self._constitution
        judge, seen, cells = self.judge_model if constitution else None, Counter[str](), []
        for prompt, profile in rows:
            if not prompt.text:
                raise prompt.entry.error("Prompt", "is empty. Fill it in, or remove the row.")
            for column in columns:
                cell = Planned(prompt, column, profile, constitution, judge)
                cells.append(replace(cell, repeat=seen[cell.question]))
                seen[cell.question] += 1
        return cells

    @cached_property
    def columns(self) -> list[Column]:
        datasets = Datasets(self.configs, self.id_column)
        columns = [c for config in read_configs(self.configs) for c in self._of(config, datasets)]
        files = len({c.data_hash or c.config.file for c in columns}) > 1
        labels = distinct(self._label(column, with_file=files) for column in columns)
        for column, label in zip(columns, labels, strict=True):
            column.label = label
        return columns

    def _of(self, config: Config, datasets: Datasets) -> Iterator[Column]:
        local = config.file and not config.file_id
        data, stood_in = datasets.named_by(config) if local else (None, None)
        notes = [stood_in] if stood_in else []
        if config.assistant_id:
            closed = f"OpenAI has closed its Assistants API, so {config.assistant_id} is not used."
            notes.append(f"{closed} Copy its instructions into the prompts sheet.")
        embedder = embedder_for(config, self.embeddings, overridden=bool(self.model))
        column = Column(config, embedder, embedder, data, self.nearest, self.timeout, notes=notes)
        if config.executable == "Embeddings":
            notes += ["Embeddings takes no Fine Tuning."] if config.settings else []
            yield column
            return
        if config.executable == "Thread" and config.file and not column.retrieves:
            notes.append("File Search and Code Interpreter are off, so the model sees no records.")
        for spec in self.models_for(config):
            model, more = self.tune(spec, config)
            yield replace(column, spec=spec, model=model, notes=[*notes, *more])

    def _label(self, column: Column, *, with_file: bool) -> str:
        config = column.config
        if config.name:
            return f"{config.name} ({column.spec})" if len(several(self.model)) > 1 else config.name
        parts = (column.spec, config.executable, config.file_name if with_file else "")
        return " ".join(filter(None, [*parts, settings_label(config)]))

    @cached_property
    def _constitution(self) -> Constitution | None:
        if len(names := several(self.constitution)) > 1:
            raise InputError("Replies take one --constitution. With --domain, give several.")
        if not names:
            if self.judge:
                raise InputError("--judge reviews prose regulations. Add --constitution.")
            return None
        constitution = open_constitution(names[0])
        log.info("Constitution: %s", ", ".join(constitution.files))
        for regulation in constitution.regulations:
            for name in set(regulation.tools) - {REPLY}:
                if not regulation.optional and get_close_matches(name.lower(), [REPLY], 1, 0.85):
                    raise InputError(
                        constitution.problem(
                            regulation, lacking(name, [REPLY], "a matrix"), "tools"
                        )
                    )
        if others := [r.id for r in constitution.regulations if not r.covers(REPLY)]:
            log.info(
                "These do not name 'reply', so they check nothing here: %s.", ", ".join(others)
            )
        if not constitution.covering(REPLY):
            log.warning("No regulation of it has 'tools: [reply]', so no reply is reviewed.")
            return None
        return constitution

    @cached_property
    def judge_model(self) -> Model | None:
        try:
            return resolve(self.judge, self.timeout) if self.judge else None
        except InputError as error:
            if not self.dry_run:
                raise
            log.warning("The judge cannot run yet: %s", error)
            return None


def settings_label(config: Config) -> str:
    return " ".join(
        f"{name}={value!r}".removesuffix(".0") for name, value in config.settings.items()
    )
