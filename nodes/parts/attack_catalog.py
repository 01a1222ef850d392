"""The built-in attacks, and users' files of more."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import Field

from moot.errors import InputError, suggest
from moot.files.document import Document, Strict
from moot.nodes.parts.rewording import without_a_model
from moot.records.attack import Attack
from moot.records.case import Case


class AttacksFile(Strict):
    format: Literal[1] = 1
    attacks: list[Attack] = Field(min_length=1)


def built_in_attacks() -> dict[str, Attack]:
    return {attack.name: attack for attack in _read(Path(__file__).with_name("attacks.yaml"))}


def load_attacks(names: Iterable[str | Path]) -> list[Attack | None]:
    """None stands for no attack."""
    ours = list(built_in_attacks().values())
    known: dict[str, list[Attack | None]] = {attack.name: [attack] for attack in ours}
    known["injections"] = [attack for attack in ours if attack.plant]
    known["rewrites"] = [attack for attack in ours if not attack.plant]
    known |= {"all": [*ours], "none": [None]}
    found: dict[str | None, Attack | None] = {}
    for name in map(str, names):
        if name not in known and not Path(name).suffix:
            raise InputError(f"There is no attack '{name}'. {suggest(name, known)}")
        for attack in known.get(name) or _read(Path(name).expanduser()):
            if found.setdefault(attack.name if attack else None, attack) != attack:
                assert attack is not None
                raise InputError(
                    f"Two attacks are called '{attack.name}'. Rename the one in {name}."
                )
    return list(found.values())


def applies(attack: Attack, case: Case) -> bool:
    if attack.plant:
        return case.injection is not None
    return bool(attack.rewrite or without_a_model(attack, case))


def _read(path: Path) -> list[Attack]:
    document = Document.read(path)
    attacks = document.validate(AttacksFile).attacks
    for n, attack in enumerate(attacks):
        for key, token in {"plant": "{instruction}", "request": "{request}"}.items():
            if token not in (getattr(attack, key) or token):
                message = f"attack '{attack.name}' needs {token} in '{key}', to fit every case."
                raise InputError(document.problem(("attacks", n, key), message))
    return attacks
