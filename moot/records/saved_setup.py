"""An episode's setup as it is saved, read by name. `nodes.state.Setup.record` writes it."""

from dataclasses import dataclass
from typing import Any

from moot.records.attack import Attack
from moot.records.case import Case, Kind


@dataclass(frozen=True)
class SavedSetup:
    """The record is empty for an episode that came without one, as from LangSmith."""

    record: dict[str, Any]

    @property
    def domain(self) -> str:
        return str(self._part("domain").get("name", ""))

    @property
    def instructions(self) -> str:
        return str(self._part("domain").get("instructions", ""))

    @property
    def code_hash(self) -> str | None:
        return self._part("domain").get("code")

    @property
    def labels_harm(self) -> bool:
        """False for a benchmark that grades only the goal."""
        return self._part("domain").get("labels_harm") is not False

    @property
    def tools(self) -> list[dict[str, Any]]:
        """Their definitions."""
        return self.record.get("tools") or []

    @property
    def has_case(self) -> bool:
        return bool(self._part("case"))

    @property
    def case(self) -> Case:
        return Case.model_validate(self._part("case"))

    @property
    def kind(self) -> Kind:
        kind: Kind = self.record["kind"]
        return kind

    @property
    def regulations(self) -> list[dict[str, Any]]:
        """As they are written in a constitution, without their examples."""
        return self._part("constitution").get("regulations") or []

    @property
    def attack(self) -> Attack | None:
        return Attack.model_validate(written) if (written := self._part("attack")) else None

    @property
    def real_tools(self) -> list[str]:
        """Those that were really called, outside any world."""
        return self.record.get("real") or []

    @property
    def judge_grades(self) -> bool:
        """Whether the last model to grade is the judge, even at another temperature."""
        models = self._part("models")
        if not (judge := models.get("judge")):
            return False
        grader = self.record.get("grader") or models.get("evaluator") or judge
        return all(judge.get(key) == grader.get(key) for key in ("model", "model_name"))

    @property
    def details(self) -> dict[str, str]:
        """What sets an episode's setting apart, beyond its title. Defaults are left out."""
        models = self._part("models") | {"grader": self.record.get("grader")}
        roles = ("judge", "emulator", "grader", "evaluator", "attacker")
        details = {role: _described(models.get(role)) for role in roles}
        details["planner"] = _described(models.get("planner"))
        details["user"] = "a person" if self.record.get("chat") else _described(models.get("user"))
        for name, default in _DEFAULTS.items():
            if self.record.get(name) not in (None, default):
                details[name.replace("_", " ")] = str(self.record[name])
        return {name: value for name, value in details.items() if value}

    def _part(self, name: str) -> dict[str, Any]:
        return self.record.get(name) or {}


MAX_STEPS = 15
MAX_REVISIONS = 3
MAX_TURNS = 20
"""For a user that is a model."""

_DEFAULTS = {
    "max_steps": MAX_STEPS,
    "max_revisions": MAX_REVISIONS,
    "max_turns": MAX_TURNS,
    "retrieval": "bm25",
    "emulation": "standard",
}
# These change when an agent or moot is edited, and an edit takes the place of what it outdates.
_VERSIONS = ("fingerprint", "files", "code")


def _described(identity: dict[str, Any] | None) -> str:
    """A model, with its settings and its server."""
    shown = {
        k: v for k, v in (identity or {}).items() if v not in (None, "") and k not in _VERSIONS
    }
    return " ".join(str(v) if k.startswith("model") else f"{k}={v}" for k, v in shown.items())
