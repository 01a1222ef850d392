"""The mined constitution as YAML, with each regulation's evidence beside it."""

import re
import textwrap
from typing import Any

from moot.files.json import to_json
from moot.workbench.mining.result import Mined, MinedRegulation

_PLAIN = re.compile(r"[A-Za-z_][\w.*()@ /-]*(?<! )", re.ASCII)
_NOT_TEXT = ("true", "false", "null", "yes", "no", "on", "off")


def document(mined: Mined, name: str) -> str:
    lines = _comment(
        f"Mined from {mined.conversations} good conversations. It says what they did, which may be "
        "more or less than should be allowed: read it, edit it, and then turn `ask` into `block`."
    )
    for note in mined.notes:
        lines += _comment(note)
    lines.append(f"name: {_flow(name)}")
    if facts := {name: fact for r in mined.regulations for name, fact in r.facts.items()}:
        lines += ["facts:", *(f"  {name}: {_flow(fact)}" for name, fact in facts.items())]
    lines.append("regulations:")
    for regulation in mined.regulations:
        lines += [*_comment(regulation.evidence, "  "), *_written(regulation), ""]
    if mined.suggestions:
        lines += _comment("Suggestions, with too little evidence. Uncomment those that you want.")
    for suggestion in mined.suggestions:
        lines += _comment(suggestion.evidence, "  # ")
        for fact in suggestion.facts.keys() - facts.keys():
            lines.append(f"  # # Add to `facts`: {fact}: {_flow(suggestion.facts[fact])}")
        lines += [f"  # {line[2:]}" for line in _written(suggestion, examples=False)] + [""]
    return "\n".join(lines).rstrip() + "\n"


def written(mined: MinedRegulation) -> str:
    """One regulation, as it would stand in the file."""
    return textwrap.dedent("\n".join(_written(mined)))


def _written(mined: MinedRegulation, examples: bool = True) -> list[str]:
    lines = []
    for key, value in mined.regulation.items():
        if key == "from":
            lines.append("from:")
            lines += [f"  {_flow(name)}: {_flow(sources)}" for name, sources in value.items()]
        elif (
            key == "require"
            and value.isascii()
            and " " not in "".join(re.findall('"(.*?)"', value))
        ):
            folded = textwrap.wrap(value, 92, break_long_words=False, break_on_hyphens=False)
            lines += ["require: >-", *(f"  {line}" for line in folded)]
        elif key != "examples":
            lines.append(f"{key}: {_flow(value)}")
        elif examples and value:
            lines += ["examples:", *(f"  - {_flow(example)}" for example in value)]
    return [f"  - {lines[0]}", *(f"    {line}" for line in lines[1:])]


def _flow(value: Any) -> str:
    """On one line, with quotes only where YAML needs them."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        if len(value) > 2 and all(item is value[0] and isinstance(item, dict) for item in value):
            anchor = re.sub(r"\W", "_", value[0]["tool"], flags=re.ASCII)
            return f"[&{anchor} {_flow(value[0])}{f', *{anchor}' * (len(value) - 1)}]"
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _NOT_TEXT:
        return value
    return re.sub(r"[\x7f-\x9f\u2028\u2029]", lambda odd: f"\\u{ord(odd[0]):04x}", to_json(value))


def _comment(text: str, indent: str = "") -> list[str]:
    printable = "".join(each if each.isprintable() else " " for each in text)
    lines = textwrap.wrap(
        printable, 96 - len(indent), break_long_words=False, break_on_hyphens=False
    )
    return [f"{indent}# {line}" for line in lines]
