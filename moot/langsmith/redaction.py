"""What leaves for LangSmith, with no credential in it."""

import re
from typing import Any, TypeVar, cast

from moot.files.json import storable
from moot.secrets import without_credentials

T = TypeVar("T")

# Where a URL leads is what regulations look at, so only what could be a credential is taken out:
# a password, or a name so long and plain that it is a token. `host:port?to=a@b` is neither.
_PASSWORD = re.compile(r"""(://[^/\s@:?#"\\]*:)(?!\d*[?#,;'])[^/\s@"\\]+@""")
_TOKEN = re.compile(r"(?<=://)[\w%-]{20,}(?=(:\[password\]|:)?@)")

_CONTAINERS = (dict, list, tuple)


def clean(value: T) -> T:
    """Plain data with every text redacted, keys too."""
    if not (changed := _changed(_texts(value))):
        return value

    def copy(item: Any) -> Any:
        if isinstance(item, dict):
            return {copy(key): copy(inner) for key, inner in item.items()}
        if isinstance(item, list | tuple):
            return [copy(inner) for inner in item]
        return changed.get(item, item) if isinstance(item, str) else item

    return cast(T, copy(value))


def _changed(texts: list[str]) -> dict[str, str]:
    """Redacting costs by the call, and nearly everything is clean, so texts are tried together."""
    whole = "\n".join(texts)
    if (safe := _safe(whole)) == whole:
        return {}
    if len(texts) == 1:
        return {whole: safe}
    return _changed(texts[: len(texts) // 2]) | _changed(texts[len(texts) // 2 :])


def _safe(text: str) -> str:
    text = _PASSWORD.sub(r"\1[password]@", without_credentials(storable(text)))
    return _TOKEN.sub("[token]", text)


def _texts(value: Any) -> list[str]:
    """Each once, with the keys."""
    found, seen, containers = set[object](), set[int](), list[Any]([[value]])
    for container in containers:  # it grows as it is read
        if isinstance(container, dict):
            found.update(container)
        for item in container.values() if isinstance(container, dict) else container:
            if isinstance(item, str):
                found.add(item)
            elif item and isinstance(item, _CONTAINERS) and id(item) not in seen:
                seen.add(id(item))
                containers.append(item)
    return [text for text in found if isinstance(text, str)]
