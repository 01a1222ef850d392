"""What can go wrong with a call to a model, and whether it is worth another try."""

import random
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage

from moot.errors import InputError
from moot.secrets import redact

ATTEMPTS = 4
TIMEOUTS = 2
EXCUSED = 10
FIRST_PAUSE = 1.0
LONGEST_WAIT = 60.0

_CUT_OFF = {"length", "max_tokens", "model_context_window_exceeded", "incomplete", "model_length"}
_BROKEN_OFF = {"error", "abort", "failed", "cancelled", "pause_turn", "malformed_function_call"}
_ANNOUNCES_A_CALL = {"tool_calls", "tool_use", "function_call"}
_WITHHELD = {"content_filter", "refusal", "safety"}


class ModelFailure(Exception):
    """A model gave no usable reply within the bounds. Whatever needed it is an error."""


class Unusable(ModelFailure):
    """The model answered every time, and every answer was turned down for what it said."""


class BadReply(Exception):
    """A reply that cannot be used. With `correction`, the model is told that and asked again."""

    def __init__(self, cause: str, correction: str | None = None) -> None:
        super().__init__(cause)
        self.correction = correction


def check_whole(message: AIMessage) -> None:
    """Clients pass on a truncated or empty reply without a word."""
    ends = {
        str(message.response_metadata.get(key)).lower()
        for key in ("finish_reason", "stop_reason", "done_reason", "status")
    }
    if ends & _CUT_OFF:
        raise BadReply("its reply was cut off at the token limit")
    if ends & _WITHHELD:
        raise BadReply("the provider withheld its reply")
    if ends & _BROKEN_OFF:
        raise BadReply("its reply was broken off")
    meant_a_call = (
        ends & _ANNOUNCES_A_CALL
        or message.additional_kwargs.get("function_call")
        or text_of(message).lstrip().startswith(("<tool_call>", "[TOOL_CALLS]"))
    )
    if meant_a_call and not (message.tool_calls or message.invalid_tool_calls):
        raise BadReply("it meant to call a tool, and the server passed on no call")
    if not (text_of(message).strip() or message.tool_calls or message.invalid_tool_calls):
        raise BadReply("its reply was empty")


def text_of(message: AIMessage) -> str:
    return str(message.text or message.additional_kwargs.get("refusal") or "")


@dataclass
class Tries:
    """The failures of one call so far."""

    model: str
    failed: int = 0
    timeouts: int = 0
    excused: int = 0

    def pause_after(self, error: Exception, *, crowded: bool) -> float:
        """Raises ModelFailure when the call is given up. A 429 that moot's own concurrency may
        have caused does not count against the call, within a bound of its own."""
        excused = crowded and self.excused < EXCUSED
        self.excused, self.failed = self.excused + excused, self.failed + (not excused)
        self.timeouts += is_timeout(error)
        pause = pause_after(error, max(self.failed, 1))
        if pause is not None and self.failed < ATTEMPTS and self.timeouts < TIMEOUTS:
            return pause
        tries = f" after {n} tries" if (n := self.failed + self.excused) > 1 else ""
        failure = Unusable if isinstance(error, BadReply) and error.correction else ModelFailure
        raise failure(f"{self.model} failed{tries}: {describe(error)}.") from None


def is_throttled(error: Exception) -> bool:
    return getattr(error, "status_code", None) == 429


def is_timeout(error: Exception) -> bool:
    return "Timeout" in type(error).__name__


def pause_after(error: Exception, attempt: int) -> float | None:
    """Seconds to wait before trying again, or None if another try cannot help."""
    if isinstance(error, BadReply):
        return 0
    if isinstance(error, ContextOverflowError | InputError | NotImplementedError):
        return None
    status = getattr(error, "status_code", None)
    if isinstance(status, int) and 400 <= status < 500 and status not in (408, 409, 429):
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


def _retry_after(error: Exception) -> float | None:
    headers = getattr(getattr(error, "response", None), "headers", None) or {}
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
