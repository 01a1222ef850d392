"""The part of LangSmith's filter language that the receiver understands."""

import json
import re

_TOKEN = re.compile(r'\s*("(?:[^"\\]|\\.)*"|\w+|[(),])')
_THREAD_KEYS = ("thread_id", "session_id", "conversation_id")


def read_filter(text):
    """A test of a run. Raises ValueError."""
    if not text:
        return lambda run: True
    if _TOKEN.sub("", text).strip():
        raise ValueError("unexpected character")
    tokens = _TOKEN.findall(text)
    test = _expression(tokens)
    if tokens:
        raise ValueError(f"unexpected {tokens[0]}")
    return test


def _expression(tokens):
    match tokens:
        case ["and" | "or" as word, "(", *_]:
            del tokens[:1]
            parts = []
            while tokens and tokens.pop(0) != ")":
                parts.append(_expression(tokens))
            return lambda run: (all if word == "and" else any)(part(run) for part in parts)
        case ["has", "(", "tags", ",", value, ")", *_]:
            del tokens[:6]
            return lambda run: json.loads(value) in (run.get("tags") or ())
        case ["eq", "(", "name" | "thread_id" as field, ",", value, ")", *_]:
            del tokens[:6]
            return lambda run: json.loads(value) == _field(run, field)
    raise ValueError(f"unknown comparator {' '.join(tokens[:1])}")


def _field(run, name):
    if name != "thread_id":
        return run.get(name)
    metadata = (run.get("extra") or {}).get("metadata") or {}
    return next((str(metadata[key]) for key in _THREAD_KEYS if key in metadata), None)
