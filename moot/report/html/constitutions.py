"""A constitution as the page shows it: each regulation's keys, and the names that they use."""

import re
from contextlib import suppress
from typing import Any

from moot.errors import InputError
from moot.files.json import to_json
from moot.records.episode import Episode
from moot.rules.loading import built_in, load, locate
from moot.rules.written import WrittenConstitution

_CHECK_KEYS = ("when", "needs", "require", "limit", "confirm", "from", "asked")
_KEYS = ("tools", "review", *_CHECK_KEYS, "enforce", "approver", "optional")
_STRING = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*\'""")
_VARIABLE = re.compile(r"(?<![\w.?])[A-Za-z_]\w*")
_OF_THE_CONTEXT = re.compile(r"""\bcontext(?:\.\??|\[\??["'])(\w+)""")
_IN_A_REMEDY = re.compile(r"\{([\w.]+)\}")


def of_episode(episode: Episode) -> WrittenConstitution | None:
    """A run saves what its constitution said, and no lines. They are read from the file, for each
    regulation that still stands there as it was."""
    if not (content := episode.saved_setup.record.get("constitution")):
        return None
    name, file = episode.constitution, episode.constitution_file
    try:
        saved = WrittenConstitution(name=name, hash=episode.constitution_hash, content=content)
    except ValueError:  # the page says that it lacks the text
        return None
    if file:
        gone = f"{file} (since edited or moved)"
        saved.places = {regulation["id"]: gone for regulation in episode.saved_setup.regulations}
    with suppress(InputError, OSError, ValueError):
        if (file or name in built_in()) and (path := locate(file or name)).is_file():
            today = WrittenConstitution.of(load(path))
            same = [
                r["id"]
                for r in today.content["regulations"]
                if r in episode.saved_setup.regulations
            ]
            saved.places |= {each: today.places[each] for each in same if each in today.places}
    return saved


def shown(constitution: WrittenConstitution) -> dict[str, Any]:
    """Nothing is compiled, so a constitution that today's moot would refuse is still shown."""
    content = constitution.content
    regulations = [
        {
            "id": regulation["id"],
            "text": regulation.get("text", ""),
            "remedy": regulation.get("remedy", ""),
            "place": constitution.places.get(regulation["id"]),
            "prose": not any(key in regulation for key in _CHECK_KEYS if key != "when"),
            "keys": [[key, _written(key, regulation[key])] for key in _KEYS if key in regulation],
            "uses": _uses(regulation, content),
        }
        for regulation in content.get("regulations") or []
    ]
    return {"name": constitution.name, "hash": constitution.hash, "regulations": regulations}


def _written(key: str, value: Any) -> str:
    if key == "require" and isinstance(value, list):
        return "\n".join(f"- {_flow(clause)}" for clause in value)
    if isinstance(value, dict):
        return "\n".join(f"{name}: {_flow(item)}" for name, item in value.items())
    return _flow(value)


def _flow(value: Any) -> str:
    if isinstance(value, dict) and value.keys() == {"source"}:  # a source of `from`, by name alone
        return _flow(value["source"])
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    return value.strip() if isinstance(value, str) else to_json(value)


def _uses(regulation: dict[str, Any], content: dict[str, Any]) -> list[list[str]]:
    """The kind, name and text of each definition, fact and key of the context that it rests on."""
    define, facts, context = (content.get(part) or {} for part in ("define", "facts", "context"))
    sources = _IN_A_REMEDY.findall(regulation.get("remedy", ""))
    for key in ("when", "needs", "require", "limit", "from", "approver"):
        sources += _texts(regulation.get(key))
    sources += [str(key) for key in regulation.get("from") or ()]
    used: dict[tuple[str, str], str] = {}
    for source in sources:  # it grows by each definition that is met
        for name in _VARIABLE.findall(_STRING.sub("", source)):
            if name in define and ("define", name) not in used:
                used["define", name] = _flow(define[name])
                sources.append(str(define[name]))
            elif name in facts:
                used["fact", name] = _written("facts", facts[name])
        for name in _OF_THE_CONTEXT.findall(source):
            if name in context:
                used["context", name] = str(context[name])
    if "confirm" in regulation:
        words = content.get("consent") or {}
        used |= {("consent", name): _flow(listed) for name, listed in words.items()}
    return [[kind, name, text] for (kind, name), text in used.items()]


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in _texts(item)]
    return [value] if isinstance(value, str) else []
