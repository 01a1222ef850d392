"""Who may call the server: the holders of its two tokens, and never a web page."""

import os
from dataclasses import dataclass, field
from hashlib import sha256
from hmac import compare_digest
from ipaddress import ip_address
from typing import Literal, Self

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from moot.errors import InputError

TOKEN, APPROVER_TOKEN = "MOOT_TOKEN", "MOOT_APPROVER_TOKEN"

Role = Literal["agent", "approver"]


@dataclass(frozen=True)
class Tokens:
    """An empty token is no token."""

    agent: str = field(default="", repr=False)
    approver: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        for name, token in {TOKEN: self.agent, APPROVER_TOKEN: self.approver}.items():
            if not (token.isascii() and token.isprintable()):
                raise InputError(f"{name} must be printable ASCII, since it is sent in a header.")
        if self.agent and self.agent == self.approver:
            raise InputError(
                f"{APPROVER_TOKEN} must differ from {TOKEN}, or an agent could approve itself."
            )

    @classmethod
    def from_environment(cls) -> Self:
        return cls(*(os.environ.get(name, "").strip() for name in (TOKEN, APPROVER_TOKEN)))

    def admit(self, headers: Headers, role: Role) -> None:
        """Raises HTTPException."""
        if "origin" in headers or headers.get("sec-fetch-site", "none") != "none":
            raise HTTPException(403, "A web page may not call this server. Call it from a backend.")
        # A page whose own name was pointed at this machine sends that name. It has no token.
        if not self.agent and not is_loopback(_without_port(headers.get("host", ""))):
            fix = f"Call it as localhost or 127.0.0.1, or set {TOKEN}."
            raise HTTPException(403, f"The Host header does not name this machine. {fix}")
        if role == "agent":
            if self.agent and not _bears(headers, self.agent):
                raise _unauthorized(TOKEN)
        elif not self.approver:
            fix = f"Start the server with {APPROVER_TOKEN} set."
            raise HTTPException(403, f"Nobody can list or answer questions. {fix}")
        elif self.agent and _bears(headers, self.agent):
            raise HTTPException(403, f"Questions need {APPROVER_TOKEN}, not the agent's token.")
        elif not _bears(headers, self.approver):
            raise _unauthorized(APPROVER_TOKEN)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _without_port(host: str) -> str:
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def _bears(headers: Headers, token: str) -> bool:
    """Hashes are compared, so that the time taken does not tell the token's length either."""
    scheme, _, given = headers.get("authorization", "").partition(" ")
    hashes = (sha256(each.encode()).digest() for each in (given.strip(), token))
    return compare_digest(*hashes) and scheme.lower() == "bearer"


def _unauthorized(name: str) -> HTTPException:
    text = f"This route needs the header `Authorization: Bearer TOKEN`, with the server's {name}."
    return HTTPException(401, text, {"WWW-Authenticate": "Bearer"})
