"""A constitution enforced in any agent, with no framework imported."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import UUID, uuid4

from moot.concurrency import at_once
from moot.errors import InputError
from moot.files.env import read_env
from moot.guard.conversation import Conversation, read_context
from moot.guard.desk import Desk
from moot.guard.editions import Editions, open_editions
from moot.guard.in_force import Rules
from moot.guard.ledger import AtHand, Ledger
from moot.guard.log import log
from moot.guard.masks import field_names
from moot.guard.retention import forget_conversations
from moot.guard.schemas import Schemas
from moot.guard.stores import MemoryStore, Store, Unrecorded
from moot.rules.review import Judge

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

MAX_NAME_LENGTH = 500

Name = str | int | UUID


class Inspector:
    """Opens conversations, in which each call is reviewed and counted.

    `tools` gives the tools' schemas. `store` is a SQLite file or a PostgreSQL URL; without it,
    conversations are in memory. `audit` is a JSON Lines file, and `mask` names the fields to keep
    out of it. `judge` reviews the prose regulations. With `shadow`, nothing is stopped. `clock`
    gives an aware datetime. With `reload`, an edit to the file is taken up if its examples pass.
    `candidate` is another constitution, whose disagreements are logged. Raises InputError.
    `config` is a study's file, whose models `judge` can name.
    """

    _unheard = False

    def __init__(
        self,
        constitution: str | Path,
        *,
        tools: Iterable[Any] | None = None,
        store: str | Path | None = None,
        audit: str | Path | None = None,
        mask: str | Iterable[str] = (),
        judge: "str | BaseChatModel | None" = None,
        config: str | Path | None = None,
        shadow: bool = False,
        clock: Callable[[], datetime] | None = None,
        reload: bool = False,
        candidate: str | Path | None = None,
    ) -> None:
        read_env()
        places = {"constitution": constitution, "candidate": candidate}
        for name, place in (places | {"store": store, "audit": audit}).items():
            if (place is not None or name == "constitution") and not _is_a_place(place):
                raise InputError(f"`{name}` must be a name or a path, not {place!r:.60}.")
        for name, switch in {"shadow": shadow, "reload": reload}.items():
            if switch not in (True, False, None):
                raise InputError(f"`{name}` must be True or False, not {switch!r:.60}.")
        if clock is not None and not callable(clock):
            raise InputError("`clock` must be a function that gives a datetime with a time zone.")
        enforced = self._enforced(constitution, reload=bool(reload))
        rules, schemas = enforced.current, Schemas(enforced.current, tools)
        tried = open_editions(candidate, "candidate", reload=bool(reload)) if candidate else None
        if tried and (problems := schemas.unknown_in(tried.current)):
            raise InputError(*problems)
        schemas.candidate = tried.current if tried else None
        self._rules = Rules(
            enforced,
            tried,
            schemas,
            _judge_of(judge, config),
            bool(shadow),
            clock or partial(datetime.now, UTC),
            unheard=self._unheard,
        )
        self._audit, self._mask = None, field_names(_names_in(mask or ()))
        if audit is not None:
            from moot.guard.audit import Audit

            self._audit = Audit(audit, _names_in(mask))
        self._memory, self._at_hand = MemoryStore(), AtHand()
        self._database = None
        if store is not None:
            from moot.guard.stores.sql import SqlStore

            self._database = SqlStore(store)
        if judge is None and (prose := ", ".join(r.id for r in rules.regulations if not r.check)):
            log.warning("With no judge, these regulations go unchecked: %s.", prose)

    def conversation(
        self, id: Name | None = None, context: Mapping[str, Any] | None = None
    ) -> Conversation:
        """Opens a conversation, or continues it. A `context` takes the place of an earlier one."""
        return at_once(self._open(id, context, blocking=True))

    async def aconversation(
        self, id: Name | None = None, context: Mapping[str, Any] | None = None
    ) -> Conversation:
        return await self._open(id, context, blocking=False)

    def expire(self, older_than: timedelta) -> int:
        """Deletes the conversations that have not been used for that long, and says how many."""
        if not isinstance(older_than, timedelta) or older_than < timedelta(0):
            raise InputError("`older_than` must be a timedelta that is not negative.")
        try:
            return forget_conversations(self._database or self._memory, self._rules, older_than)
        except Unrecorded as error:
            raise ConnectionError(f"The store {error}.") from None

    async def _open(self, id: Name | None, context: Any, *, blocking: bool) -> Conversation:
        desk = self._desk(id, context, blocking=blocking)
        if desk.context is not None:
            await desk.keep(desk.give_context)
        return Conversation(desk)

    def _enforced(self, name: str | Path, *, reload: bool) -> Editions:
        return open_editions(name, "constitution", reload=reload)

    def _desk(self, id: Name | None, context: Any = None, *, blocking: bool) -> Desk:
        return Desk(self._rules, self._ledger(id), blocking, read_context(context))

    def _ledger(self, id: Name | None, store: Store | None = None) -> Ledger:
        """One with no name, and nowhere to be kept, lasts only as long as it is held."""
        name = uuid4().hex if id is None else str(id)
        if not isinstance(id, Name | None) or not 0 < len(name) <= MAX_NAME_LENGTH:
            raise InputError(f"A conversation's id must have 1 to {MAX_NAME_LENGTH} characters.")
        if any(letter < " " or "\ud800" <= letter <= "\udfff" for letter in name):
            raise InputError("A conversation's id must have no control characters.")
        rules, store = self._rules, self._database or store
        about = name, rules.shadow, store or self._memory, self._audit, rules.constitution.hash
        shared = self._database or self._memory, self._at_hand
        ledger = Ledger(*about, self._at_hand, shared, self._mask)
        if id is None and store is None:
            return replace(ledger, store=MemoryStore(), at_hand=AtHand())
        return ledger


def _is_a_place(place: object) -> bool:
    return isinstance(place, str | PathLike) and bool(str(place).strip())


def _names_in(mask: Any) -> list[str]:
    names = list(mask) if isinstance(mask, Iterable) and not isinstance(mask, str) else [mask]
    if not all(isinstance(name, str) and name for name in names):
        raise InputError("`mask` must be a list of the names of fields.")
    return names


def _judge_of(spec: Any, config: str | Path | None) -> Callable[[bool], Judge] | None:
    if spec is None:
        return None
    from moot.guard.judge import GuardJudge
    from moot.models.named import read_models, using
    from moot.models.specs import resolve

    with using(read_models(config)):
        (model := resolve(spec)).prepare()
    return partial(GuardJudge, model)
