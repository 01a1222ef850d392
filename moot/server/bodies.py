"""What a request may hold, and reading it without guessing."""

import asyncio
import json
from collections import Counter
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from moot.errors import InputError, suggest
from moot.files.yaml import MAX_DEPTH
from moot.guard.inspector import MAX_NAME_LENGTH
from moot.rules.values import read_exact

MAX_BYTES = 1_000_000
_SECONDS_TO_SEND = 30

Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Opening(Body):
    context: dict[str, Any] | None = Field(None, description="What the host knows. It is set once.")


class Words(Body):
    text: str
    id: Name | None = Field(None, description="With an id, a repeated request counts once.")


class Call(Body):
    name: Name
    args: dict[str, Any] | str | None = Field(None, description="An object, or the JSON of one.")
    id: Name | None = Field(None, description="With an id, a repeated request counts once.")

    @field_validator("args")
    @classmethod
    def _with_no_key_twice(cls, args: Any) -> Any:
        """Text that is not JSON at all is the model's mistake, and gets a decision that says so."""
        if isinstance(args, str):
            try:
                _refuse_repeated_keys(args)
            except (json.JSONDecodeError, RecursionError):
                return args
        return args


class Result(Body):
    id: Name = Field(description="The id of the decision that allowed the call.")
    result: Any = Field(None, description="Text, or any JSON value.")
    ok: bool = Field(True, description="False if the call failed.")


class Answer(Body):
    id: Name = Field(description="The id of the question, as it was listed.")
    approved: bool
    by: Name = Field(pattern=r"\S", description="Who answered. It goes in the audit log.")


BodyT = TypeVar("BodyT", bound=Body)


async def read_body(request: Request, form: type[BodyT], limit: int) -> BodyT:
    """An empty body stands for `{}`. Raises HTTPException or InputError."""
    data = await _bytes_of(request, limit)
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if data and kind != "application/json":  # a page can send the other kinds without asking
        raise HTTPException(415, "Send the header `Content-Type: application/json` with a body.")
    try:
        return form.model_validate(_object_in(data) if data else {})
    except ValidationError as error:
        raise InputError(" ".join(_cause(each, form) for each in error.errors()[:5])) from None


async def _bytes_of(request: Request, limit: int) -> bytes:
    """A body that comes in chunks announces no length, so it is counted as it comes."""
    data, announced = bytearray(), int(request.headers.get("content-length", 0))
    try:
        if announced <= limit:
            async with asyncio.timeout(_SECONDS_TO_SEND):
                async for chunk in request.stream():
                    data += chunk
                    if len(data) > limit:
                        break
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(
            408, f"The body did not arrive in {_SECONDS_TO_SEND} seconds."
        ) from None
    if max(announced, len(data)) > limit:
        raise HTTPException(413, f"The body is over the limit of {limit:,} bytes (--max-body).")
    return bytes(data)


def _object_in(data: bytes) -> dict[str, Any]:
    try:
        text = data.decode("utf-8-sig")
        _refuse_repeated_keys(text)
        value = read_exact(text)
    except UnicodeDecodeError:
        raise InputError("The body is not UTF-8.") from None
    except json.JSONDecodeError as error:
        raise InputError(f"The body is not JSON: {error}.") from None
    except RecursionError:
        raise InputError(f"The body nests deeper than the limit of {MAX_DEPTH} levels.") from None
    except ValueError as error:
        raise InputError(f"The body {error!s:.200}.") from None
    if not isinstance(value, dict):
        raise InputError("The body must be a JSON object.")
    return value


def _check_keys(pairs: list[tuple[str, Any]]) -> None:
    if len(dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"holds the key {key!r:.60} twice")


# Readers differ on which of two values such a key has, so the tool could get the unreviewed one.
_refuse_repeated_keys = json.JSONDecoder(object_pairs_hook=_check_keys, parse_int=len).decode


def _cause(error: Any, form: type[Body]) -> str:
    key = str(error["loc"][0])
    if error["type"] == "extra_forbidden":
        return f"The body has the unknown key {key!r:.60}. {suggest(key, form.model_fields)}"
    if error["type"] == "missing":
        return f"The body needs the key {key!r}."
    return f"The body's {key!r} cannot be used: {error['msg']}."
