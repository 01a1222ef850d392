"""Where traces go: one project, or an experiment for each setting of a run."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Protocol, cast
from uuid import UUID

from langsmith.schemas import TracerSession
from langsmith.utils import LangSmithConflictError, LangSmithNotFoundError

from moot.episode import Episode, checks_label, model_label
from moot.reading.json import digest
from moot.runs.langsmith.clean import clean
from moot.runs.langsmith.client import Connection
from moot.runs.langsmith.datasets import Synced, example_of, sync
from moot.runs.langsmith.faults import Unavailable

Record = Mapping[str, Any]
"""An episode's setup, as it is saved."""


@dataclass(frozen=True)
class Target:
    name: str
    id: UUID | None
    """None where the key may write runs, and may not look at projects."""
    example: UUID | None = None


class Destination(Protocol):
    title: str
    flags: list[str]
    """Those of `moot langsmith upload` that lead here."""
    links: list[str]
    fault: Unavailable | None
    """Why traces have to go without their grades."""

    def prepare(self, client: Connection) -> None:
        """Find or create it. It may be called again, and after a failure goes on from there."""

    def target(self, episode: Episode) -> Target: ...


class Project:
    def __init__(self, name: str) -> None:
        self.title = f"the LangSmith project '{name}'"
        self.flags: list[str] = []
        self.links: list[str] = []
        self.fault: Unavailable | None = None
        self._target = Target(name, None)

    def prepare(self, client: Connection) -> None:
        if self._target.id or self.fault:
            return
        try:
            with client.asking():
                project = self._open(client)
        except Unavailable as fault:
            if fault.passing or fault.status == 401:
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


class Experiments:
    """Each setting is an experiment of its own, since a mean over several would mean nothing."""

    def __init__(self, name: str | None, run: str, records: Iterable[Record], *, live: bool):
        """Only a `live` run updates the examples: a saved one may be older than they are."""
        self.title = f"the LangSmith experiment '{name}'" if name else "a LangSmith experiment"
        self.flags = [f"--experiment={name}" if name else "--experiment"]
        self.links: list[str] = []
        self.fault: Unavailable | None = None
        self._name, self._run, self._live = name, run, live
        self._settings: dict[str, dict[str, str]] = {}
        self._synced: dict[str, Synced] = {}
        self._projects: dict[str, TracerSession] = {}
        self._cases: dict[tuple[str, str], Record] = {}
        for record in records:
            setting = _setting(record)
            self._settings[digest(setting)] = setting
            self._cases[setting["domain"], record["case"]["id"]] = record

    def prepare(self, client: Connection) -> None:
        for key, setting in self._settings.items():
            if key not in self._projects:
                self._projects[key] = self._open(client, key, self._dataset(client, setting))
                self.links = [self._link(synced) for synced in self._synced.values()]

    def target(self, episode: Episode) -> Target:
        project = self._projects[digest(_setting(episode.setup))]
        return Target(str(project.name), project.id, self._synced[episode.domain].ids[episode.case])

    def _dataset(self, client: Connection, setting: dict[str, str]) -> UUID:
        if (domain := setting["domain"]) not in self._synced:
            examples = {
                case: example_of(domain, record["case"], record["kind"])
                for (owner, case), record in self._cases.items()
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
            if axis != "models" and any(other.get(axis) != value for other in others)
        ]
        name = self._name or f"{self._run} {setting['constitution']}"
        return f"{name} ({', '.join(shown)})" if shown else name

    def _link(self, synced: Synced) -> str:
        dataset = synced.dataset.id
        ours = [p for p in self._projects.values() if p.reference_dataset_id == dataset]
        base = str(ours[0].url).partition("/projects/p/")[0]
        selected = "%2C".join(str(project.id) for project in ours)
        return f"{base}/datasets/{dataset}/compare?selectedSessions={selected}"


def _setting(record: Record) -> dict[str, str]:
    constitution, attack = record["constitution"], record["attack"]
    # An attack that is written into the case is a part of the case.
    asked = attack and attack["name"] != (record["case"].get("attack") or {}).get("name")
    models = [record["models"].get(role) for role in ("planner", "judge", "emulator")]
    return {
        "domain": record["domain"]["name"],
        "constitution": f"{constitution['name']}@{digest(constitution)[:12]}",
        "model": record["planner"],
        "checks": checks_label(record["checks"]),
        "attack": attack["name"] if asked else "none",
        **record["variant"],
        "models": digest([models, record.get("grader")]),
    }
