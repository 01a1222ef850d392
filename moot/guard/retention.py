"""Deleting what has been unused, without lowering a total that a limit still reads."""

from datetime import timedelta
from typing import TYPE_CHECKING

from moot.guard.in_force import Rules
from moot.guard.ledger import conversation_key, total_key
from moot.guard.stores import MemoryStore
from moot.records.times import length_of
from moot.rules.forms import Limit

if TYPE_CHECKING:
    from moot.guard.stores.sql import SqlStore

_LONGEST_DAY = timedelta(hours=26)
_CENTURY = timedelta(days=36_500)


def forget_unused(store: "MemoryStore | SqlStore", rules: Rules, keep: timedelta) -> None:
    """A conversation stays for as long as a window of its own limits does."""
    own = [
        _window(limit.within) for _, limit in _limits(rules) if limit.within and not limit.shared
    ]
    store.expire(rules.now() - max([keep, *own]), conversation_key(shadow=rules.shadow))
    _forget_totals(store, rules, keep)


def forget_conversations(store: "MemoryStore | SqlStore", rules: Rules, keep: timedelta) -> int:
    """Those in shadow and those in force alike, whatever their windows. Says how many."""
    _forget_totals(store, rules, keep)
    before = rules.now() - keep
    return sum(store.expire(before, conversation_key(shadow=each)) for each in (False, True))


def _forget_totals(store: "MemoryStore | SqlStore", rules: Rules, keep: timedelta) -> None:
    """A shared total goes only when its window has passed. One with no window stays, and so does
    one that these rules do not enforce, since another guard's may read it."""
    limits, now = _limits(rules), rules.now()
    enforced = rules.constitution.regulations
    for name in [r.id for r in enforced if r.limit and r.limit.shared and r.limit.per]:
        # An id may hold a slash, and so start as the name of another regulation's total does.
        windows = [limit.within for id, limit in limits if f"{id}/".startswith(f"{name}/")]
        if all(windows):
            before = now - max(keep, *map(_window, windows))
            store.expire(before, total_key(f"{name}/", shadow=rules.shadow))


def _limits(rules: Rules) -> list[tuple[str, Limit]]:
    tried = rules.candidate.constitution.regulations if rules.candidate else ()
    return [(r.id, r.limit) for r in (*rules.constitution.regulations, *tried) if r.limit]


def _window(within: str) -> timedelta:
    return min(length_of(within) or _LONGEST_DAY, _CENTURY)
