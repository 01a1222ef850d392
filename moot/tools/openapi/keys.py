"""An API's one key: where each operation wants it, and putting it there."""

import base64
import os
import re
from dataclasses import dataclass
from urllib.parse import unquote_plus

import httpx

from moot.errors import InputError
from moot.secrets import keep_secret
from moot.tools.openapi.document import Document, Node, listed, mapping
from moot.tools.openapi.key_parameters import asks_for_key
from moot.tools.openapi.operations import Operation
from moot.tools.openapi.styles import escaped

# A key pasted in place of its variable's name must not be repeated in "... is not set".
_NAME = re.compile(r"[A-Z][A-Z0-9]*_[A-Z0-9_]+|[A-Za-z_]+|[A-Za-z_]\w{0,15}", re.ASCII)
_COOKIE = re.compile(r"[^\s\",;\\]+")


@dataclass(frozen=True)
class Slot:
    place: str
    name: str
    scheme: str = ""

    def holds(self, parameter: Node) -> bool:
        return (parameter["in"], parameter["name"].lower()) == (self.place, self.name.lower())


BEARER = Slot("header", "Authorization", "Bearer")


class Key:
    """Holds only the variable's name, so that no repr or pickle can show the value."""

    def __init__(self, variable: str | None, document: Document, all_: list[Operation]) -> None:
        if variable is not None and variable not in os.environ and not _NAME.fullmatch(variable):
            raise InputError("Give the name of the variable that holds the key, not the key.")
        self.variable = variable
        value = document.value
        components = document.follow(value.get("components"))
        schemes = document.follow(
            components.get("securitySchemes", value.get("securityDefinitions"))
        )
        slots = {name: _slot(document.follow(scheme)) for name, scheme in schemes.items()}
        self._slots = {name: slot for name, slot in slots.items() if slot}
        self._default = value.get("security")
        self._unsaid = not self._default and not any(o.node.get("security") for o in all_)
        self._read()

    def carrier(self, operation: Operation, parameter: Node) -> Slot | None:
        """The slot that a declared parameter stands for, if it is the key's."""
        declared = list(self._slots.values())
        if slot := next((s for s in [*declared, BEARER] if s.holds(parameter)), None):
            return slot
        if self._takes_a_token(operation) and asks_for_key(parameter, (s.name for s in declared)):
            return Slot(parameter["in"], parameter["name"])
        return None

    def _takes_a_token(self, operation: Operation) -> bool:
        """A token that is asked for beside a password, or by an open operation, is another one."""
        if not self._slots:
            return bool(self.variable)
        is_open = operation.node.get("security") == []
        return not is_open and any(slot.scheme != "Basic" for slot in self._slots.values())

    def slots(self, operation: Operation, body_fields: list[Node]) -> list[Slot]:
        security = operation.node.get("security", self._default)
        options = [[*mapping(option)] for option in listed(security)]
        usable = [names for names in options if names and names[0] in self._slots]
        chosen = [self._slots[min(usable, key=len)[0]]] if usable else []
        for parameter in [*operation.parameters, *body_fields]:
            wanted = not chosen or parameter.get("required") is True
            if wanted and (slot := self.carrier(operation, parameter)):
                chosen += [] if any(s.holds(parameter) for s in chosen) else [slot]
        if not chosen and self._unsaid and "security" not in operation.node:
            return [next(iter(self._slots.values()), BEARER)]
        return chosen

    def check(self) -> None:
        if self.variable and not (key := self._read()):
            raise InputError(
                f"The variable {self.variable} is not set. Put the API's key in it, or in .env."
            )
        if self.variable and not key.isprintable():
            raise InputError(f"{self.variable} holds a line break or a control character.")

    def fields(self, slots: list[Slot]) -> dict[str, str]:
        """What to add to a request's body."""
        key = self._read()
        return {slot.name: key for slot in slots if key and slot.place == "body"}

    def sign(self, slots: list[Slot], request: httpx.Request) -> None:
        if not (key := self._read()):
            return
        for slot in slots:
            if slot.place == "query":
                given = request.url.query.decode().split("&")
                kept = [p for p in given if p and unquote_plus(p.partition("=")[0]) != slot.name]
                query = "&".join([*kept, f"{escaped(slot.name)}={escaped(key)}"])
                request.url = request.url.copy_with(query=query.encode())
            elif slot.place == "cookie":
                given = request.headers.get("Cookie", "").split("; ")
                kept = [pair for pair in given if pair and pair.partition("=")[0] != slot.name]
                value = key if _COOKIE.fullmatch(key) else escaped(key)
                _set(request, "Cookie", "; ".join([*kept, f"{slot.name}={value}"]))
            elif slot.place == "header":
                _set(request, slot.name, _credentials(slot.scheme, key))

    def _read(self) -> str:
        if not self.variable:
            return ""
        key = os.environ.get(self.variable, "").strip()
        secrets = [key, re.sub(r"(?i)^(bearer|token|basic) +", "", key)]
        if key and key.isprintable() and any(s.scheme == "Basic" for s in self._slots.values()):
            user, _, password = key.partition(":")
            secrets += [password or user, _credentials("Basic", key).partition(" ")[2]]
        for secret in secrets:
            keep_secret(self.variable, secret)
        return key


def _set(request: httpx.Request, name: str, value: str) -> None:
    others = [(k, v) for k, v in request.headers.raw if k.lower() != name.lower().encode()]
    request.headers = httpx.Headers([*others, (name.encode(), value.encode())])


def _credentials(scheme: str, key: str) -> str:
    if not scheme or key.lower().startswith(f"{scheme.lower()} "):
        return key
    if scheme == "Basic":
        key = base64.b64encode((key if ":" in key else f"{key}:").encode()).decode()
    return f"{scheme} {key}"


def _slot(scheme: Node) -> Slot | None:
    kind = str(scheme.get("type")).lower()
    if (
        kind == "apikey"
        and scheme.get("name")
        and scheme.get("in") in ("header", "query", "cookie")
    ):
        return Slot(scheme["in"], str(scheme["name"]))
    if kind in ("http", "basic"):
        name = str(scheme.get("scheme", "basic")).capitalize()
        return Slot("header", "Authorization", name) if name != "Digest" else None
    return BEARER if kind in ("oauth2", "openidconnect") else None
