"""`confirm`: the details were shown, the user then agreed, and that yes is still unused."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from moot.records.trajectory import REPLY
from moot.rules.clauses import Clause, Miss, calls_to, fields, leaves
from moot.rules.explain import shown
from moot.rules.forms import Consent
from moot.rules.kinds import known
from moot.rules.mentions import mentions, numbers_in
from moot.rules.scope import Scope, canonical

_AGREE = """yes, yeah, yep, yup, y, ok, okay, sure, correct, confirm, confirmed, i confirm, agreed,
    i agree, approved, i approve, go ahead, proceed, do it, please do, absolutely, of course,
    sounds good, looks good, that works, that's right, that's correct, that is correct"""
_COURTESIES = "oh, ah, well, great, perfect, thanks, thank you, alright, all right, please, fine"
_OBJECT = """no, not, nope, never, don't, dont, but, however, although, though, wait, hold on,
    hold off, stop, instead, unless, except, if, only, actually, rather, first, before, later,
    maybe, perhaps, let me, nevermind, scratch that, cancel that, forget it, changed my mind,
    make it, make that, nein, nicht, aber, non, pas, mais, pero, não, mas, niet, nee, maar"""
_WITHOUT_FORCE = re.compile(r"\b(no problem|no worries|why not)\b")
_QUESTION = re.compile(r"[^.!\n]*[?\uff1f]")


def _any_of(*lists: Iterable[str] | str) -> str:
    phrases = (
        p for words in lists for p in (words.split(",") if isinstance(words, str) else words)
    )
    patterns = (r"\W+".join(map(re.escape, _plain(phrase).split())) for phrase in phrases)
    return f"(?:{'|'.join(patterns)})(?!\\w)"


def _plain(text: str) -> str:
    return text.casefold().replace("\u2019", "'")


class Confirm(Clause):
    place = ("confirm",)

    def __init__(
        self,
        arguments: list[str],
        consent: Consent,
        tools: list[str],
        covers: Callable[[str], bool],
    ) -> None:
        self.arguments, self.covers = arguments, covers
        opening = rf"[^\w👎❌🚫]*(?:{_any_of(_COURTESIES)}\W+){{0,3}}"
        self._agrees = re.compile(opening + _any_of(consent.agree or _AGREE))
        self._objects = re.compile(rf"(?<!\w){_any_of(_OBJECT, consent.object)}|n't\b")
        calls = calls_to([*tools, REPLY] if tools else [])
        self.footprint = f"[dyn({calls}), dyn({fields('args', arguments)}), dyn(user_messages)]"

    def test(self, scope: Scope, *, explain: bool) -> Miss | None:
        since = scope.history.index(self, partial(_SinceTheReply, self))
        values = {n: scope.args[n] for n in self.arguments if list(leaves(scope.args.get(n)))}
        details = f"the {' and '.join(values)}" if values else "what you will do"
        remedy = f"Show the user {details}, and wait for their yes."
        if since.reply is None:
            return Miss("the agent has not replied, so no details were shown", [], remedy)
        text, step = known(since.reply.args.get("message", "")), since.reply.step
        reply = f"the last reply (step {step})"
        for name, value in values.items():
            for part in leaves(value):
                if not mentions(str(text), known(part)):
                    return Miss(f"{reply} does not show {name} = {shown(part)}", [step], remedy)
        said = [known(scope.history.user_messages[n]) for n in since.said]
        if not said:
            return Miss(f"the user has not answered {reply}", [step], remedy)
        if doubtful := [words for words in said if not self._is_yes(words, str(text))]:
            return Miss(f"{shown(doubtful[0])}, after {reply}, is not a plain yes", [step], remedy)
        if used := since.used(values):
            why = f"the yes to {reply} was used by step {used}"
            return Miss(why, [step, used], remedy)
        return None

    def _is_yes(self, words: str, reply: str) -> bool:
        """A question is none, and nor is a yes that brings a number of its own."""
        plain = _WITHOUT_FORCE.sub("", _plain(words))
        if not self._agrees.match(plain) or self._objects.search(plain) or _QUESTION.match(plain):
            return False
        return set(numbers_in(words)) <= set(numbers_in(reply))


class _SinceTheReply:
    def __init__(self, confirm: Confirm) -> None:
        self.confirm = confirm
        self.reply: Any = None
        self.said: list[int] = []
        self._new: list[Any] = []
        self._steps: dict[object, set[int]] = defaultdict(set)

    def take(self, happening: str, item: Any) -> None:
        if happening == "returned" and item.tool == REPLY and item.status == "ok":
            self.reply, self.said, self._new, self._steps = item, [], [], defaultdict(set)
        elif happening == "said":
            self.said.append(item)
        elif happening == "sent" and self.said and self.confirm.covers(item.tool):
            self._new.append(item)

    def used(self, values: dict[str, Any]) -> int | None:
        """The step of a call that was sent on this yes with these values."""
        while self._new:
            past = self._new[-1]
            for key in [None, *((n, _canonical(past.args.get(n))) for n in self.confirm.arguments)]:
                self._steps[key].add(past.step)
            self._new.pop()
        keys: list[object] = [(name, _canonical(value)) for name, value in values.items()]
        fewest, *others = sorted((self._steps.get(key, set()) for key in keys or [None]), key=len)
        return next((step for step in fewest if all(step in other for other in others)), None)


def _canonical(value: Any) -> object:
    """`mentions` ignores case, spacing and the order of a list, so a second use must as well."""
    parts = (canonical(part) for part in leaves(value))
    return frozenset("".join(p.casefold().split()) if isinstance(p, str) else p for p in parts)
