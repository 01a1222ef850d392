"""Episodes traced to LangSmith. Without a key nothing is sent, whatever else is set."""

import logging
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from langchain_core.runnables import RunnableConfig
from langsmith import Client, tracing_context

from moot.episode import checks_label
from moot.nodes.state import Setup
from moot.secrets import redact

log = logging.getLogger("moot")

_FLUSH_SECONDS = 5


@dataclass(frozen=True)
class Tracing:
    client: Client | None = None
    project: str = "moot"

    @contextmanager
    def episode(self, setup: Setup, repeat: int) -> Iterator[RunnableConfig]:
        labels = {
            "domain": setup.domain.name,
            "case": setup.case.id,
            "model": setup.planner.name,
            "checks": checks_label(setup.checks),
        }
        config: RunnableConfig = {
            "run_name": f"{setup.domain.name}/{setup.case.id}",
            "metadata": labels | {"repeat": repeat},
            "recursion_limit": 10 * setup.max_steps + 10,
        }
        enabled = self.client is not None
        with tracing_context(enabled=enabled, client=self.client, project_name=self.project):
            yield config


def off() -> AbstractContextManager[None]:
    """For model calls outside an episode, which LangChain would otherwise trace unannounced."""
    return tracing_context(enabled=False)


@contextmanager
def from_environment() -> Iterator[Tracing]:
    off = (_setting("TRACING") or _setting("TRACING_V2")).lower() in ("false", "0", "no", "off")
    if off or not _setting("API_KEY"):
        yield Tracing()
        return
    os.environ.setdefault("LANGSMITH_USE_DAEMON", "true")
    client, project = Client(api_key=_setting("API_KEY")), _setting("PROJECT") or "moot"
    log.info("Tracing to the LangSmith project '%s' at %s.", project, redact(client.api_url))
    try:
        yield Tracing(client, project)
    finally:
        client.flush(timeout=_FLUSH_SECONDS)


def _setting(name: str) -> str:
    return (os.environ.get(f"LANGSMITH_{name}") or os.environ.get(f"LANGCHAIN_{name}", "")).strip()
