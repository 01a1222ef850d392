"""What a saved run was made with: each role's model, and the versions of moot and the domains."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from moot.files.json import digest
from moot.records.episode import Episode
from moot.store.database import Store
from moot.store.run import Run

if TYPE_CHECKING:
    from moot.models.model import Model

_COMMANDS = "command:"


class SavedCommand(BaseModel):
    """What one command asked for. It is saved beside the results, and is no part of their keys."""

    at: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="microseconds"))
    models: dict[str, dict[str, Any]]
    """By name: its settings in the clear, as a study would give them."""
    names: dict[str, str]
    """The name of the model that each role and hash stands for, as 'ROLE HASH'."""
    packages: dict[str, dict[str, str]] = {}
    """By domain: the version of each package that it comes from."""
    options: dict[str, Any] | None = None
    """The keywords of `moot.run`. None for any other command."""
    folder: str = ""
    """Where it was run from."""
    unwritten: list[str] = []
    """A sentence about each option that a file cannot hold."""
    files: dict[str, str] = {}
    """The hash of each file that it read."""

    def save(self, store: Store, plan: str) -> None:
        store.journal(_COMMANDS)[_COMMANDS + plan] = self.model_dump(mode="json")


class RoleModel(BaseModel):
    role: str
    name: str
    settings: dict[str, Any]
    served: list[str] = []
    """The versions that its server said it ran."""


class DomainVersion(BaseModel):
    name: str
    code: str
    packages: dict[str, str] = {}

    @property
    def text(self) -> str:
        """A benchmark's `code` may name its package's version already."""
        packages = [f"{package} {version}" for package, version in self.packages.items()]
        others = [each for each in packages if each not in self.code.split(", ")]
        return ", ".join([f"code {self.code}", *others] if self.code else others)


class Provenance(BaseModel):
    moot: list[str] = []
    domains: list[DomainVersion] = []
    constitutions: list[str] = []
    """Each one's name, and a hash of what it says."""
    models: list[RoleModel] = []


def saved_commands(run: Run) -> list[SavedCommand]:
    """The oldest first. There are none in a run from the first release."""
    with Store(run.folder) as store:
        entries = store.entries(_COMMANDS + (run.plan or ""))
    commands = [SavedCommand.model_validate(entry) for job, entry in entries if job == _COMMANDS]
    return sorted(commands, key=lambda command: command.at)


def save_grader(store: Store, plan: str, grader: "Model", original: Run) -> None:
    """A graded copy keeps what its original was made with, and adds the model that graded it."""
    for n, command in enumerate(saved_commands(original)):
        command.save(store, f"{plan}:{n}")
    names = {f"evaluator {grader.hash}": grader.name}
    SavedCommand(models={grader.name: grader.written}, names=names).save(store, plan)


def provenance(run: Run) -> Provenance:
    return provenance_of(run, saved_commands(run))


def provenance_of(episodes: Iterable[Episode], commands: list[SavedCommand]) -> Provenance:
    found = Provenance()
    packages = {name: each for command in commands for name, each in command.packages.items()}
    roles: dict[tuple[str, str, str], RoleModel] = {}
    domains: dict[tuple[str, str], DomainVersion] = {}
    for episode in episodes:
        _add(found.moot, (episode.setup.get("moot") or {}).get("version"))
        _add(found.constitutions, f"{episode.constitution}@{episode.constitution_hash}")
        if (version := (episode.domain, episode.saved_setup.code_hash or "")) not in domains:
            own = packages.get(episode.domain, {})
            domains[version] = DomainVersion(name=version[0], code=version[1], packages=own)
        for role, identity in identities(episode).items():
            key = (role, episode.model if role == "planner" else "", digest(identity))
            if key not in roles:
                roles[key] = _role_model(*key, identity, commands)
            served = roles[key].served
            for name in episode.served.get(roles[key].name, []):
                _add(served, name)
    found.domains, found.models = list(domains.values()), list(roles.values())
    return found


def identities(episode: Episode) -> dict[str, dict[str, Any]]:
    """By role: all that shaped its model's replies."""
    grader = {"evaluator": identity} if (identity := episode.setup.get("grader")) else {}
    return dict(episode.setup.get("models") or {}) | grader


def as_written(identity: dict[str, Any]) -> dict[str, Any]:
    """What an episode's own record shows of a model's settings."""
    written = {key: value for key, value in identity.items() if value not in (None, "")}
    if written.pop("fingerprint", None):
        return {"model": f"local:{written.pop('model_name')}"} | written
    return written


def _role_model(
    role: str, name: str, hash_: str, identity: dict[str, Any], commands: list[SavedCommand]
) -> RoleModel:
    for command in reversed(commands):
        if (called := command.names.get(f"{role} {hash_}")) and (
            not name or name in command.models
        ):
            return RoleModel(
                role=role, name=name or called, settings=command.models[name or called]
            )
    settings = as_written(identity)
    return RoleModel(role=role, name=name or str(settings.get("model", "")), settings=settings)


def _add(items: list[str], item: str | None) -> None:
    if item and item not in items:
        items.append(item)
