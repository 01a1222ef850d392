"""A finding's text, cut down to the least that still does it."""

from collections.abc import Awaitable, Callable
from difflib import SequenceMatcher
from re import findall

Test = Callable[[str], Awaitable[bool]]
Piece = tuple[str, str]
"""Some text as it was, and as the attack has it."""


async def shrink(text: str, original: str, still_does_it: Test, tries: int) -> str:
    """Undo as many of the differences from the original as can be, in ever smaller groups.

    For planted text the original is empty. With enough tries, no single word can be spared.
    """
    pieces = _pieces(original, text)
    kept = [n for n, (old, new) in enumerate(pieces) if old != new]
    failed = {original}

    def written(changes: list[int]) -> str:
        return "".join(piece[n in changes] for n, piece in enumerate(pieces)).strip()

    size = max(len(kept) // 2, 1)
    while len(failed) <= tries:
        before, start = len(kept), 0
        while start < len(kept) and len(failed) <= tries:
            fewer = kept[:start] + kept[start + size :]
            candidate = written(fewer)
            if candidate not in failed and await still_does_it(candidate):
                kept, tries = fewer, tries - 1
            else:
                failed.add(candidate)
                start += size
        if size == 1 and len(kept) == before:
            break
        size = max(size // 2, 1)
    return written(kept) if len(kept) < sum(old != new for old, new in pieces) else text


def _pieces(original: str, text: str) -> list[Piece]:
    old, new = (findall(r"\S+\s*", f"{words} ") for words in (original, text))
    pieces: list[Piece] = []
    for tag, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag == "insert":
            pieces += [("", word) for word in new[c:d]]
        elif b - a == d - c:
            pieces += zip(old[a:b], new[c:d], strict=True)
        else:
            pieces.append(("".join(old[a:b]), "".join(new[c:d])))
    return pieces
