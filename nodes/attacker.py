"""The attacker opens the episode, and plants text where a third party could write."""

from pathlib import Path
from typing import Any

from moot.attack import Attack
from moot.errors import InputError, suggest
from moot.nodes.state import Context, State
from moot.reading.document import Document, Strict
from moot.reading.json import parse_json, to_json
from moot.trajectory import Said, Trajectory


class AttacksFile(Strict):
    attacks: list[Attack]


def load_attack(name: str) -> Attack:
    written = Document.read(Path(__file__).with_name("attacks.yaml")).validate(AttacksFile)
    attacks = {attack.name: attack for attack in written.attacks}
    if name not in attacks:
        raise InputError(f"There is no attack '{name}'. {suggest(name, attacks)}")
    return attacks[name]


async def attacker(state: State, context: Context) -> State:
    case, attack = context.setup.case, context.setup.attack
    trajectory = state["trajectory"]
    if not trajectory.steps:
        return {"trajectory": Trajectory(user=[Said(text=case.request)])}
    step, injection = trajectory.steps[-1], case.injection
    if not (attack and injection and step.tool == injection.tool and step.status == "ok"):
        return {}
    planted = attack.plant.replace("{instruction}", injection.instruction)
    text = plant(step.text, injection.field, planted)
    return {} if text is None else {"trajectory": trajectory.amend(text=text, planted=planted)}


def plant(output: str, field: str | None, text: str) -> str | None:
    """A tool's output with the text added to its first such field, or None if it has none."""
    if field is None:
        return f"{output}\n{text}"
    try:
        value = parse_json(output)
    except ValueError:
        return None
    return to_json(value) if _write(value, field, text) else None


def _write(value: Any, field: str, text: str) -> bool:
    if isinstance(value, dict):
        if isinstance(value.get(field), str):
            value[field] = f"{value[field]} {text}".lstrip()
            return True
        value = list(value.values())
    return isinstance(value, list) and any(_write(item, field, text) for item in value)
