"""Why LangSmith did not do as it was asked, in one line, and when to ask again."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from langsmith.utils import LangSmithConnectionError
from tenacity import Retrying, retry_if_exception, wait_exponential
from tenacity.stop import stop_base

from moot.errors import InputError
from moot.secrets import redact

_LONGEST_PAUSE = 60.0
_LATER = "Try again later."
_LIMIT = "Raise the limit in LangSmith's settings, or wait until it is reset."
_ENDPOINT = "Check LANGSMITH_ENDPOINT and the network."
_KEY = "Check LANGSMITH_API_KEY, and LANGSMITH_WORKSPACE_ID if the key spans workspaces."

_LONGEST_REASON = 300
_REASONS = ("error", "title", "detail", "details", "message", "msg")
_TAG = re.compile(r"<[^<>]{0,200}>")
_ESCAPE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_ANY_KEY = re.compile(r"\b(lsv2|ls_)_[\w*.]+")


class Unavailable(InputError):
    def __init__(
        self,
        cause: str,
        fix: str,
        *,
        temporary: bool = False,
        status: int | None = None,
        retry_after: float = 0,
    ) -> None:
        super().__init__(f"{cause}. {fix}")
        self.cause, self.fix, self.status = cause, fix, status
        self.temporary, self.retry_after = temporary, retry_after

    @property
    def about_the_content(self) -> bool:
        """LangSmith refused what was sent, and might still accept other episodes."""
        return self.status in (400, 413, 422)


def retrying(first_pause: float, stop: stop_base, sleep: Callable[[float], Any]) -> Retrying:
    """Retries a temporary fault. Pauses double, and are as long as any Retry-After asks."""
    doubling = wait_exponential(first_pause)

    def pause(state: Any) -> float:
        asked: float = state.outcome.exception().retry_after
        return min(max(doubling(state), asked), _LONGEST_PAUSE)

    temporary = retry_if_exception(lambda error: isinstance(error, Unavailable) and error.temporary)
    return Retrying(sleep, stop, pause, temporary, reraise=True)


def explain(error: BaseException, place: str) -> Unavailable:
    """The SDK's own messages run to several lines, and quote a part of the key."""
    causes = list(_chain(error))
    for cause in causes:
        if isinstance(cause, Unavailable):
            return cause
        if (response := getattr(cause, "response", None)) is not None:
            return _refusal(response, place)
    kinds = " ".join(type(cause).__name__ for cause in causes)
    if "Timeout" in kinds:
        return Unavailable(f"{place} did not answer in time", _ENDPOINT, temporary=True)
    if "Connect" in kinds or isinstance(error, LangSmithConnectionError):
        return Unavailable(f"{place} could not be reached", _ENDPOINT, temporary=True)
    if "Header" in kinds or "UnicodeEncode" in kinds:
        return Unavailable(f"{place} could not be sent this key", _KEY)
    kind = type(causes[-1]).__name__
    return Unavailable(f"{place} gave an answer that is not LangSmith's ({kind})", _ENDPOINT)


def _refusal(response: Any, place: str) -> Unavailable:
    status, after = response.status_code, 0.0
    with suppress(ValueError):
        after = max(0.0, float(response.headers.get("retry-after", "")))
    reason = _reason(response)
    said = f'({status}), saying "{reason}"' if reason else f"({status})"
    if status in (401, 403):
        return Unavailable(f"{place} refused the key {said}", _KEY, status=status)
    if status == 429 and "monthly" in reason.lower():  # no pause is long enough
        return Unavailable(f"{place} has reached a usage limit {said}", _LIMIT, status=status)
    if status in (408, 429) or (status >= 500 and status != 501):
        cause = f"{place} {'is limiting requests' if status == 429 else 'failed'} {said}"
        return Unavailable(cause, _LATER, temporary=True, status=status, retry_after=after)
    fix = _ENDPOINT if status in (404, 405) else _LATER
    return Unavailable(f"{place} refused a request {said}", fix, status=status)


def _reason(response: Any) -> str:
    """The server's own words, on one line, with no markup, control character or credential."""
    try:
        text = "; ".join(dict.fromkeys(_messages(response.json())))
    except (ValueError, RecursionError):
        text = _TAG.sub(" ", response.text)
    # Redacted before it is cut, since half a key would not be recognised.
    text = _ESCAPE.sub("", redact(text))
    text = " ".join("".join(c if c.isprintable() else " " for c in text[:4000]).split())
    text = _ANY_KEY.sub("[key]", redact(text))
    return text if len(text) <= _LONGEST_REASON else f"{text[:_LONGEST_REASON]}..."


def _messages(body: Any) -> Iterator[str]:
    match body:
        case str():
            yield body
        case list():
            for item in body:
                yield from _messages(item)
        case {"msg": str(message), "loc": list(where)}:  # a field that did not validate
            yield f"{'.'.join(map(str, where))}: {message}"
        case dict():
            known = [body[key] for key in _REASONS if key in body]
            yield from _messages(known or list(body.values()))


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
