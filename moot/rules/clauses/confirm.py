"""`confirm`: the details were shown, the user then agreed, and that yes is still unused."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from moot.records.trajectory import REPLY
from moot.rules.clauses import Clause, Miss, argument, calls_to, fields, is_a_name, leaves
from moot.rules.explain import shown
from moot.rules.kinds import CelError, known
from moot.rules.mentions import mentions, numbers_in
from moot.rules.scope import Names, Scope, loosely

_AGREE = """yes, yeah, yep, yup, confirmed, i confirm, agreed, i agree, approved, i approve,
    go ahead, go for it, absolutely, definitely, sounds good, sounds great, looks good, looks right,
    that works, that's right, that is right, that's correct, that is correct, let's do it,
    let's proceed, let's go ahead, i'd like to proceed, i would like to proceed,
    that sounds good, that sounds great, that looks good"""
_ACKNOWLEDGE = """y, ok, okay, sure, of course, certainly, correct, confirm, proceed, do it,
    please do, that's fine, that is fine, 👍"""
"""These also open sentences that agree to nothing, such as "OK, I'll think it over"."""
_COURTESIES = """oh, ah, well, great, perfect, thanks, thank you, alright, all right, please, fine,
    cheers, so much, very much, a lot, for your help"""
_FILLERS = "the, my, it, that, this, them, so, then, now, and, with, thing"
_OBJECT = """no, not, nope, nah, never, nothing, don't, dont, cannot, cant, wont, but, however,
    although, though, wait, hold on, hold off, stop, instead, unless, except, if, as long as,
    provided that, assuming, once you, after you, until, only, actually, rather, first, before,
    later, maybe, perhaps, let me, think about, nevermind, scratch that, forget it,
    changed my mind, make it, make that, nein, nicht, aber, non, pas, mais, pero, não, mas, niet,
    nee, maar, 👎, ❌, 🚫"""
_TAKEN_BACK = r"n't\b|\bcancel that\s*(?:[.,;!]|$)"
"""To cancel that order, though, may be the very thing that is agreed to."""
_WORD = re.compile(r"\w+")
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


def holds_a_yes(words: str, agree: Iterable[str] = ()) -> bool:
    """Whether any clause opens with agreement. It errs towards yes, as the rule errs towards no."""
    lead_in = _any_of(_COURTESIES, "just, so, now, then, and, you can, you may")
    yes = _any_of(_AGREE, _ACKNOWLEDGE, agree)
    opening = re.compile(rf"\W*?(?:{lead_in}\W+){{0,3}}{yes}")
    return any(map(opening.match, re.split(r"[.,;:!?\n]| and ", _plain(words))))


class Confirm(Clause):
    place = ("confirm",)

    def __init__(
        self, arguments: list[str], names: Names, tools: list[str], covers: Callable[[str], bool]
    ) -> None:
        for name in arguments:
            if is_a_name(name, names) or "(" in name:
                fix = "" if "(" in name else f" If it is one, write args.{name}."
                raise CelError(f"it takes the call's arguments, and '{name}' reads as CEL.{fix}")
        self.arguments, self.covers = [name.removeprefix("args.") for name in arguments], covers
        consent = names.vocabulary.consent
        agree = _any_of(consent.agree or _AGREE)
        acknowledge = _any_of(consent.agree or _ACKNOWLEDGE)
        opening = rf"\W*(?:{_any_of(_COURTESIES)}\W+){{0,3}}"
        self._agrees = re.compile(rf"{opening}(?:{acknowledge}\W+){{0,2}}{agree}")
        self._acknowledges = re.compile(opening + acknowledge)
        self._idle = re.compile(rf"(?<!\w)(?:{agree}|{acknowledge}|{_any_of(_COURTESIES)})")
        self._objects = re.compile(
            rf"(?:(?<!\w)|(?=\W)){_any_of(_OBJECT, consent.object)}|{_TAKEN_BACK}"
        )
        calls = calls_to([*tools, REPLY] if tools else [])
        read = sorted({*self.arguments, *(name.partition(".")[0] for name in self.arguments)})
        self.footprint = f"[dyn({calls}), dyn({fields('args', read)}), dyn(user_messages)]"

    def values_in(self, args: dict[str, Any]) -> dict[str, list[Any]]:
        return {n: items for n in self.arguments if (items := argument(args, n.split(".")))}

    def test(self, scope: Scope, *, explain: bool) -> Miss | None:
        scope.history.require_hearing()
        since = scope.history.index(self, partial(_SinceTheReply, self))
        values = self.values_in(scope.args)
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
        if since.rewritten:
            return Miss(f"the user changed an earlier message after {reply}", [step], remedy)
        meant = said[:1] + [words for words in said[1:] if not self._says_nothing(words)]
        if doubtful := [words for words in meant if not self._is_yes(words, str(text))]:
            return Miss(f"{shown(doubtful[0])}, after {reply}, is not a plain yes", [step], remedy)
        if used := since.used(values):
            why = f"the yes to {reply} was used by step {used}"
            return Miss(why, [step, used], remedy)
        return None

    def _is_yes(self, words: str, reply: str) -> bool:
        """A question is none, and nor is a yes that brings a number of its own."""
        plain = _WITHOUT_FORCE.sub("", _plain(words))
        if self._objects.search(plain) or _QUESTION.match(plain):
            return False
        if not self._agrees.match(plain):
            echoed = set(_WORD.findall(f"{_plain(reply)} {_FILLERS}"))
            rest = _WORD.findall(self._idle.sub(" ", plain))
            if "?" in plain or not (self._acknowledges.match(plain) and echoed.issuperset(rest)):
                return False
        return set(numbers_in(words)) <= set(numbers_in(reply))

    def _says_nothing(self, words: str) -> bool:
        plain = _plain(words)
        return not self._objects.search(plain) and not self._idle.sub("", plain).strip(" \n.,!")


class _SinceTheReply:
    def __init__(self, confirm: Confirm) -> None:
        self.confirm = confirm
        self.reply: Any = None
        self.said: list[int] = []
        self.rewritten = False
        self._new: list[Any] = []
        self._steps: dict[object, set[int]] = defaultdict(set)

    def take(self, happening: str, item: Any) -> None:
        if happening == "returned" and item.tool == REPLY and item.status == "ok":
            self.reply, self.said, self._new, self._steps = item, [], [], defaultdict(set)
            self.rewritten = False
        elif happening == "edited":
            self.rewritten |= item not in self.said
        elif happening == "said":
            self.said.append(item)
        elif happening == "sent" and self.said and self.confirm.covers(item.tool):
            self._new.append(item)

    def used(self, values: dict[str, list[Any]]) -> int | None:
        """The step of a call that was sent on this yes with these values, or an item of each."""
        while self._new:
            past = self._new[-1]
            self._steps[None].add(past.step)
            for name, items in self.confirm.values_in(past.args).items():
                for item in items:
                    self._steps[name, _alike(item)].add(past.step)
            self._new.pop()
        sets = [[self._steps.get((n, _alike(i)), set()) for i in its] for n, its in values.items()]
        fewest, *others = sorted(sets or [[self._steps[None]]], key=lambda s: sum(map(len, s)))
        steps = (step for each in fewest for step in each)
        return next((s for s in steps if all(any(s in e for e in o) for o in others)), None)


def _alike(value: Any) -> object:
    """`mentions` allows many spellings of a value, so a second use must be known in any."""
    return frozenset(map(loosely, leaves(value)))
