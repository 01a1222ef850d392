"""Files written whole or not at all."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

import yaml

from moot.errors import InputError, Problem
from moot.files.text import shown


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A file that takes the place of `path` once it is complete."""
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise InputError(Problem(f"cannot be written: {error.strerror}.", shown(path))) from None
    finally:
        with suppress(OSError):
            partial.unlink()


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Text that starts like a number is quoted, since YAML's versions differ on what is one."""
        style = "|" if "\n" in text else '"' if text[:1] in "+-.0123456789" else None
        return self.represent_scalar(
            "tag:yaml.org,2002:str", text, '"' if _ODD.search(text) else style
        )


_ODD = re.compile("[\x85\u2028\u2029]")
_Dumper.add_representer(str, _Dumper.represent_text)


def to_yaml(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
