"""How the guard marks its own runs in an agent's trace, so that no reader takes them for the
agent's."""

from collections.abc import Mapping
from typing import Any

ROLE = "moot_role"
VERDICT, JUDGE = "verdict", "judge"
ON_A_CALL = ("moot: call ", "moot: answer ")
"""How the names begin of the runs that say whether a call could go ahead."""


def is_marked(labels: Mapping[str, Any]) -> bool:
    """Exporters put a prefix of their own before the keys of a run's metadata."""
    return any(
        str(value).strip('"') in (VERDICT, JUDGE)
        for key, value in labels.items()
        if key.endswith(ROLE)
    )
