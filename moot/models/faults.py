"""What can go wrong with a call to a model, and whether it is worth another try."""

import random
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from langchain_core.exceptions import ContextOverflowError

from moot.errors import InputError
from moot.secrets import redact

ATTEMPTS = 4
TIMEOUTS = 2
EXCUSED = 10
FIRST_PAUSE = 1.0
LONGEST_WAIT = 60.0

_THROTTLED = re.compile("RateLimit|Throttl|TooManyRequests|ResourceExhausted|Overloaded")
_NO_QUOTA = re.compile(
    r"insufficient[_ ](quota|balance|credits|funds)|credit balance|billing_(hard_limit|not_active)"
    r"|(usage|spend(ing)?) limit|PerDay|limit: 0\b",
    re.IGNORECASE,
)
_TOO_LONG = re.compile(
    r"context[ _]?(length|window|size|limit)|(prompt|input) is too long|too many (input )?tokens",
    re.IGNORECASE,
)
_MODERATED = re.compile(r"moderation|flagged|content[ _](policy|filter|management)", re.IGNORECASE)
_SETTING = r"\b(temperature|top_[pk]|max_(\w+_)?tokens|reasoning_effort|tools?|tool.?choice)\b"
_ABOUT_THE_SETUP = re.compile(
    rf"{_SETTING}.{{0,80}}(not (supported|allowed|permitted)|unsupported|deprecated|too large)"
    rf"|(not support|unsupported).{{0,80}}{_SETTING}|(temperature|top_[pk])\W+(must|range|should)"
    r"|unsupported[ _](parameter|value)|(unrecognized|unknown) (request argument|parameter)"
    r"|invalid\W+(temperature|top_[pk]|model)|model.{0,80}(not found|not exist|decommissioned)"
    r"|model (identifier|name|id) is invalid|api[ _-]?key|must be verified",
    re.IGNORECASE,
)
_NO_CREDENTIALS = re.compile("Authentication|PermissionDenied|ModelNotFound|Credentials")


class ModelFailure(Exception):
    """A model gave no usable reply within the bounds. Whatever needed it is an error."""


class Unusable(ModelFailure):
    """The model answered every time, and every answer was turned down for what it said."""


class Refused(ModelFailure):
    """The server will refuse every call alike: a bad key, no quota, or a setting it lacks."""


class BadReply(Exception):
    """A reply that cannot be used. With `correction`, the model is told that and asked again."""

    def __init__(self, cause: str, correction: str | None = None) -> None:
        super().__init__(cause)
        self.correction = correction

    @classmethod
    def turning_down(cls, reason: ValueError) -> "BadReply":
        return cls(
            f"its answer was unusable: {reason}", f"An earlier answer was unusable: {reason}"
        )


class LostCall(BadReply):
    """The model meant to make a call, and it did not arrive whole."""


@dataclass
class Tries:
    """The failures of one call so far."""

    model: str
    failed: int = 0
    timeouts: int = 0
    excused: int = 0

    def pause_after(self, error: Exception, *, crowded: bool) -> float:
        """Raises ModelFailure when the call is given up. A 429 that arrives while other calls are
        in flight does not use up a try, up to ten times."""
        if cannot_pass(error):
            raise Refused(f"{self.model} was refused: {describe(error)}.") from None
        excused = crowded and self.excused < EXCUSED
        self.excused, self.failed = self.excused + excused, self.failed + (not excused)
        self.timeouts += is_timeout(error)
        pause = pause_after(error, max(self.failed, 1))
        if pause is not None and self.failed < ATTEMPTS and self.timeouts < TIMEOUTS:
            return pause
        tries = f" after {n} tries" if (n := self.failed + self.excused) > 1 else ""
        failure = Unusable if isinstance(error, BadReply) and error.correction else ModelFailure
        raise failure(f"{self.model} failed{tries}: {describe(error)}.") from None


def status_of(error: BaseException) -> int | None:
    """The HTTP status, which each provider's client keeps in a place of its own."""
    response = getattr(error, "response", None)
    if isinstance(response, dict):  # botocore
        return int(response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)) or None
    places = ((error, "status_code"), (response, "status_code"), (error, "code"))
    for holder, name in places:
        if isinstance(status := getattr(holder, name, None), int) and 400 <= status < 600:
            return status
    return status_of(error.__cause__) if error.__cause__ else None


def is_throttled(error: Exception) -> bool:
    return status_of(error) in (429, 529) or _is_a(error, _THROTTLED)


def is_timeout(error: Exception) -> bool:
    return "Timeout" in type(error).__name__


def cannot_pass(error: Exception) -> bool:
    """Whether the fault lies in the account or the settings, and not in this one prompt."""
    # OpenAI gives the kind of error in the body alone.
    status, text = status_of(error), f"{error} {getattr(error, 'body', '')}"
    if status and "requires --" in text:  # a local server that was started without a flag
        return True
    if isinstance(error, ContextOverflowError) or _TOO_LONG.search(text) or _MODERATED.search(text):
        return False
    if status in (400, 422):
        return bool(_NO_QUOTA.search(text) or _ABOUT_THE_SETUP.search(text))
    if is_throttled(error):
        return bool(_NO_QUOTA.search(text))
    return status in (401, 402, 403, 404) or _is_a(error, _NO_CREDENTIALS)


def pause_after(error: Exception, attempt: int) -> float | None:
    """Seconds to wait before trying again, or None if another try cannot help."""
    if isinstance(error, BadReply):
        return 0
    if isinstance(error, ContextOverflowError | InputError | NotImplementedError):
        return None
    if 400 <= (status := status_of(error) or 0) < 500 and not (
        status in (408, 409) or is_throttled(error)
    ):
        return None
    if (asked := _retry_after(error)) is not None:
        return asked if asked <= LONGEST_WAIT else None
    return FIRST_PAUSE * 2.0 ** (attempt - 1) * random.uniform(0.5, 1)


def describe(error: Exception) -> str:
    if is_timeout(error):
        return "it did not answer in time. Raise --timeout if it needs longer"
    text = " ".join(redact(str(error)).split())[:400].rstrip(".")
    if isinstance(error, BadReply | InputError):
        return text
    if (asked := _retry_after(error)) and asked > LONGEST_WAIT:
        text += f". It asks for a wait of {asked:.0f} s, past the limit of {LONGEST_WAIT:.0f} s"
    if isinstance(error, LookupError | TypeError | AttributeError | ValueError):
        return f"its response could not be read ({type(error).__name__}: {text})"
    return f"{type(error).__name__}: {text}"


def _is_a(error: Exception, names: re.Pattern[str]) -> bool:
    return any(names.search(kind.__name__) for kind in type(error).__mro__)


def _retry_after(error: Exception) -> float | None:
    headers = getattr(getattr(error, "response", None), "headers", None) or {}
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
