"""The SDK's parts of runs, joined into the bodies of requests."""

from collections.abc import Iterator, Sequence
from typing import Any

_REQUEST_BYTES = 2_000_000


def bodies(parts: Sequence[Any], boundary: str) -> Iterator[bytes]:
    """A part is named `post.ID` or `post.ID.FIELD`, and those of one run stay together."""
    pieces, size, closing = list[bytes](), 0, f"--{boundary}--\r\n".encode()
    for name, (_, data, kind, _) in parts:
        if size > _REQUEST_BYTES and name.count(".") == 1:
            yield b"".join([*pieces, closing])
            pieces, size = [], 0
        head = (
            f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"\r\n'
            f"Content-Type: {kind}\r\nContent-Length: {len(data)}\r\n\r\n"
        )
        pieces += (head.encode(), data, b"\r\n")
        size += len(data)
    yield b"".join([*pieces, closing])
