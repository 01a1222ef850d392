"""Why LangSmith did not do as it was asked, in one line."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from langsmith.utils import LangSmithConnectionError

from moot.errors import InputError
from moot.secrets import redact

_LATER = "Try again later."
_ENDPOINT = "Check LANGSMITH_ENDPOINT and the network."
_KEY = "Check LANGSMITH_API_KEY, and LANGSMITH_WORKSPACE_ID if the key spans workspaces."


class Unavailable(InputError):
    def __init__(
        self,
        cause: str,
        fix: str,
        *,
        passing: bool = False,
        status: int | None = None,
        retry_after: float = 0,
    ) -> None:
        super().__init__(f"{cause}. {fix}")
        self.cause, self.fix, self.status = cause, fix, status
        self.passing, self.retry_after = passing, retry_after

    @property
    def about_the_content(self) -> bool:
        """Something else might still be accepted."""
        return self.status in (400, 413, 422)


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
        return Unavailable(f"{place} did not answer in time", _ENDPOINT, passing=True)
    if "Connect" in kinds or isinstance(error, LangSmithConnectionError):
        return Unavailable(f"{place} could not be reached", _ENDPOINT, passing=True)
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
        return Unavailable(cause, _LATER, passing=True, status=status, retry_after=after)
    # Redacted before it is cut, since half a key would not be recognised.
    said = " ".join(redact(response.text).split())[:160]
    fix = _ENDPOINT if status in (404, 405) else _LATER
    return Unavailable(f"{place} refused a request ({status}: {said})", fix, status=status)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
