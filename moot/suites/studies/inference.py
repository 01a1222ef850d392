"""A study worked out from a run's episodes, where the command that made them was not saved."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from moot.domains import loading as domains
from moot.formats.installed import installed
from moot.nodes.parts.attack_catalog import built_in_attacks
from moot.records.episode import Episode
from moot.records.saved_setup import MAX_REVISIONS, MAX_STEPS
from moot.records.setting import checks_label
from moot.rules import loading as rules
from moot.store.provenance import Provenance, RoleModel
from moot.store.run import Run

_KEYS = {"planner": "model", "emulator": "simulator_model", "attacker": "attacker_model"}
_KEYS |= {"user": "user_model", "judge": "judge", "evaluator": "evaluator"}
_USUAL = {"max_steps": MAX_STEPS, "max_revisions": MAX_REVISIONS, "max_turns": None}
_USUAL_LOCAL = {"temperature": 0, "max_tokens": 512}


def inferred(run: Run, made_with: Provenance) -> tuple[dict[str, Any], list[str]]:
    """The study, and a sentence about each thing that cannot be known."""
    seen: dict[str, dict[Any, None]] = defaultdict(dict)
    for episode in run:
        for key, value in _axes(episode):
            seen[key][value] = None
    notes = [
        "This run saved no `moot run` command, so the study is worked out from its episodes. "
        "It runs every combination of what they hold. "
        "The timeouts, the limits and the variables that held the keys are not known."
    ]
    study: dict[str, Any] = {key: list(seen[key]) for key in ("domain", "case", "model", "checks")}
    study["repeat"] = max(seen["repeat"]) + 1
    if agents := [name for name in study["model"] if name.startswith("agent:")]:
        study["agent"] = agents[0].removeprefix("agent:")
        del study["model"]
    if list(seen["attack"]) != ["none"]:
        study["attack"] = list(seen["attack"])
    for key in (*_USUAL, "simulator_type"):
        if values := [value for value in seen[key] if value != _USUAL.get(key, "standard")]:
            study[key] = values[-1]
    notes += [f"Its episodes differ in '{key}'." for key in _USUAL if len(seen[key]) > 1]
    notes += _name_constitutions(study, seen)
    notes += _name_models(study, made_with.models)
    for name in study["domain"]:
        if name not in domains.built_in() and name.partition(":")[0] not in installed():
            notes.append(f"The path of the domain '{name}' is not known. Fill it in.")
    for name in seen["attack"].keys() - {"none", *built_in_attacks()}:
        notes.append(f"The attack '{name}' is not built in. If it came from a file, give that.")
    notes += [f"It used {what}, which cannot be worked out. Add it." for what in seen["unknown"]]
    return study, notes


def _axes(episode: Episode) -> Iterator[tuple[str, Any]]:
    setup = episode.setup
    yield from ((key, getattr(episode, key)) for key in ("domain", "case", "model", "repeat"))
    yield "checks", checks_label(episode.checks)
    own_attack = (setup.get("case") or {}).get("attack")
    yield "attack", "none" if own_attack else episode.attack or "none"
    yield "constitution", (episode.domain, episode.constitution, episode.constitution_hash)
    yield from ((key, setup[key]) for key in _USUAL if setup.get(key) is not None)
    yield "simulator_type", setup.get("emulation") or "standard"
    used = {"lessons": "a 'memory'", "attended": "--approve person", "chat": "--chat"}
    yield from (("unknown", what) for key, what in used.items() if setup.get(key))
    if "prompt" in episode.variant:
        yield "unknown", "the prompts of a matrix"
    if setup.get("retrieval", "bm25") != "bm25":
        yield "unknown", f"the 'retrieval' {setup['retrieval']}"


def _name_constitutions(study: dict[str, Any], seen: dict[str, dict[Any, None]]) -> Iterator[str]:
    names = list(dict.fromkeys(name for _, name, _ in seen["constitution"]))
    if any(domain != name for domain, name, _ in seen["constitution"]):
        study["constitution"] = names
    for name, hash_ in dict.fromkeys(found[1:] for found in seen["constitution"]):
        if name not in rules.built_in():
            yield f"The file of the constitution '{name}' is not known. Fill it in."
        elif rules.load(name).hash != hash_:
            yield f"The constitution '{name}' was not today's built-in one. Give its file."


def _name_models(study: dict[str, Any], models: list[RoleModel]) -> Iterator[str]:
    written: dict[str, dict[str, Any]] = {}
    planners = [model.settings for model in models if model.role == "planner"]
    for model in models:
        key, settings, name = _KEYS.get(model.role), dict(model.settings), model.name
        lent = model.role in ("emulator", "attacker") and settings in planners
        if not key or lent or "model" not in settings:
            continue
        if settings.pop("settings", None):
            yield f"The {model.role} '{name}' was a Python object. Write it under 'models'."
            if key != "model":
                study[key] = name
            continue
        if settings["model"].startswith("local:"):
            settings = {k: v for k, v in settings.items() if _USUAL_LOCAL.get(k) != v}
        if key == "model" and "temperature" in settings and (":" in name or name == "local"):
            study["temperature"] = settings.pop("temperature")
        if len(settings) > 1 and (":" not in name or name == settings["model"]):
            if written.setdefault(name, settings) != settings:
                yield f"'{name}' ran with several settings, and only the first is written."
            if "base_url" in settings:
                yield f"If the server of '{name}' needs a key, name its variable in 'api_key_env'."
        if key != "model" and study.setdefault(key, name) != name:
            yield f"The {model.role} was also '{name}', in some episodes."
    if written:
        study["models"] = written
