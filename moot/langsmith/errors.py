"""Why LangSmith did not do as it was asked, in one line, and when to ask again."""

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
_ENDPOINT = "Check LANGSMITH_ENDPOINT and the network."
_KEY = "Check LANGSMITH_API_KEY, and LANGSMITH_WORKSPACE_ID if the key spans workspaces."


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
    if status in (401, 403):
        return Unavailable(f"{place} refused the key ({status})", _KEY, status=status)
    if status in (408, 429) or (status >= 500 and status != 501):
        what = "is limiting requests" if status == 429 else "failed"
        cause = f"{place} {what} ({status})"
        return Unavailable(cause, _LATER, temporary=True, status=status, retry_after=after)
    # Redacted before it is cut, since half a key would not be recognised.
    said = " ".join(redact(response.text).split())[:160]
    fix = _ENDPOINT if status in (404, 405) else _LATER
    return Unavailable(f"{place} refused a request ({status}: {said})", fix, status=status)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
