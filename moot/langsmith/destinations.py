"""Where traces go: one project, or an experiment for each setting of a run."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast
from uuid import UUID

from langsmith.schemas import TracerSession
from langsmith.utils import LangSmithConflictError, LangSmithNotFoundError

from moot.files.json import digest
from moot.langsmith.client import Connection
from moot.langsmith.client import setting as variable
from moot.langsmith.datasets import Synced, example_of, sync
from moot.langsmith.errors import Unavailable
from moot.langsmith.labels import details_of
from moot.langsmith.redaction import clean
from moot.nodes.state import Setup
from moot.records.episode import Episode
from moot.records.saved_setup import SavedSetup
from moot.records.setting import checks_label, model_label


@dataclass(frozen=True)
class Target:
    name: str
    id: UUID | None
    """None where the key may write runs, and may not look at projects."""
    example: UUID | None = None


class Destination(ABC):
    def __init__(self, title: str, *flags: str) -> None:
        self.title = title
        self.flags = flags
        """The flags of `moot langsmith upload` that choose this destination."""
        self.links: list[str] = []
        self.fault: Unavailable | None = None
        """Why traces have to go without their grades."""

    @abstractmethod
    def prepare(self, client: Connection) -> None:
        """Find or create it. It may be called again, and after a failure goes on from there."""

    @abstractmethod
    def target(self, episode: Episode) -> Target: ...


class Project(Destination):
    def __init__(self, name: str) -> None:
        super().__init__(f"the LangSmith project '{name}'")
        self._target = Target(name, None)

    def prepare(self, client: Connection) -> None:
        if self._target.id or self.fault:
            return
        try:
            with client.asking():
                project = self._open(client)
        except Unavailable as fault:
            if fault.temporary or fault.status == 401:
                raise
            self.fault = fault
        else:
            self._target, self.links = replace(self._target, id=project.id), [str(project.url)]

    def target(self, episode: Episode) -> Target:
        return self._target

    def _open(self, client: Connection) -> TracerSession:
        with suppress(LangSmithNotFoundError):
            return cast(TracerSession, client.read_project(project_name=self._target.name))
        return client.create_project(self._target.name, upsert=True)


class Experiments(Destination):
    """Each setting is an experiment of its own, since a mean over several would mean nothing."""

    def __init__(
        self, name: str | None, run: str, records: Iterable[Episode | Setup], *, live: bool
    ):
        """Only a `live` run updates the examples: a saved one may be older than they are."""
        title = f"the LangSmith experiment '{name}'" if name else "a LangSmith experiment"
        super().__init__(title, f"--experiment={name}" if name else "--experiment")
        self._name, self._run, self._live = name, run, live
        self._settings: dict[str, dict[str, str]] = {}
        self._synced: dict[str, Synced] = {}
        self._projects: dict[str, TracerSession] = {}
        self._cases: dict[tuple[str, str], SavedSetup] = {}
        for each in records:
            saved, setting = each.saved_setup, _labels(each)
            self._settings[digest(setting)] = setting
            self._cases[saved.domain, saved.case.id] = saved

    def prepare(self, client: Connection) -> None:
        for key, setting in self._settings.items():
            if key not in self._projects:
                self._projects[key] = self._open(client, key, self._dataset(client, setting))
                self.links = [self._link(synced) for synced in self._synced.values()]

    def target(self, episode: Episode) -> Target:
        project = self._projects[digest(_labels(episode))]
        return Target(str(project.name), project.id, self._synced[episode.domain].ids[episode.case])

    def _dataset(self, client: Connection, setting: dict[str, str]) -> UUID:
        if (domain := setting["domain"]) not in self._synced:
            examples = {
                case: example_of(domain, saved.case, saved.kind, saved.labels_harm)
                for (owner, case), saved in self._cases.items()
                if owner == domain
            }
            self._synced[domain] = sync(client, domain, examples, update=self._live)
        return self._synced[domain].dataset.id

    def _open(self, client: Connection, key: str, dataset: UUID) -> TracerSession:
        setting = self._settings[key]
        mark = digest([self._name or self._run, key])
        for project in client.list_projects(reference_dataset_id=dataset):
            if project.metadata.get("moot_experiment") == mark:
                return project
        name, metadata = clean((self._title(setting), setting | {"moot_experiment": mark}))
        about = clean(f"{setting['domain']}, played by {model_label(setting['model'])}.")

        def create(name: str) -> TracerSession:
            return client.create_project(
                name, description=about, metadata=metadata, reference_dataset_id=dataset
            )

        with suppress(LangSmithConflictError):  # the name belongs to another setting
            return create(name)
        return create(f"{name} [{mark[:6]}]")

    def _title(self, setting: dict[str, str]) -> str:
        """The name, and whatever tells this setting from the others in the run."""
        others = self._settings.values()
        shown = [
            f"{axis}: {value}"
            for axis, value in setting.items()
            if axis != "planner" and any(other.get(axis) != value for other in others)
        ]
        name = self._name or f"{self._run} {setting['constitution']}"
        return f"{name} ({', '.join(shown)})" if shown else name

    def _link(self, synced: Synced) -> str:
        dataset = synced.dataset.id
        ours = [p for p in self._projects.values() if p.reference_dataset_id == dataset]
        base = str(ours[0].url).partition("/projects/p/")[0]
        selected = "%2C".join(str(project.id) for project in ours)
        return f"{base}/datasets/{dataset}/compare?selectedSessions={selected}"


def destination_for(
    experiment: str | bool | None,
    folder: Path | None,
    records: Iterable[Episode | Setup],
    *,
    live: bool,
) -> Destination:
    """Without a name of its own, an experiment has that of the run's folder."""
    if not (experiment and folder):
        return Project(variable("PROJECT") or "moot")
    name = experiment if isinstance(experiment, str) else None
    return Experiments(name, folder.resolve().name, records, live=live)


def _labels(of: Episode | Setup) -> dict[str, str]:
    """The domain and the setting. An attack that is written into the case is a part of the case."""
    setting, own = of.setting, of.saved_setup.case.attack
    attack = None if own and own.name == setting.attack else setting.attack
    return {
        "domain": of.saved_setup.domain,
        "constitution": setting.constitution,
        "model": setting.model,
        "checks": checks_label(setting.checks),
        "attack": attack or "none",
        **dict(setting.details),
        **details_of(of.saved_setup),
        **dict(setting.variant),
    }
