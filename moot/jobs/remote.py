"""Model calls made on a cluster. The store, the token cap and tracing stay on this machine."""

import copyreg
from collections.abc import Sequence
from functools import cache
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langsmith import tracing_context

from moot.jobs.cluster import Cluster
from moot.models.caller import Budget, Caller, Relay
from moot.models.faults import ModelFailure
from moot.models.model import Model, Toolset

_models: dict[tuple[str, str, float | None], Model] = {}


def relay_to(cluster: Cluster, budget: Budget) -> Relay:
    async def relay(model: Model, prompt: Sequence[BaseMessage], tools: Toolset) -> AIMessage:
        rate = share_of(budget, cluster)
        reply: AIMessage | ModelFailure = await cluster.call(_ask, model, prompt, tools, rate)
        if isinstance(reply, ModelFailure):
            raise reply
        return reply

    return relay


def share_of(budget: Budget, cluster: Cluster) -> float | None:
    """The calls a minute that fall to each worker."""
    return budget.per_minute and budget.per_minute / len(cluster.workers)


async def _ask(
    model: Model, prompt: Sequence[BaseMessage], tools: Toolset, rate: float | None
) -> AIMessage | ModelFailure:
    model.prepare()
    try:
        with tracing_context(enabled=False):
            return await Caller(budget=worker_budget(rate)).ask(
                model, prompt, lambda reply: reply, tools
            )
    except ModelFailure as failure:
        return failure


@cache
def worker_budget(rate: float | None) -> Budget:
    """One for the worker, so that all its jobs narrow together after a 429."""
    return Budget(per_minute=rate)


def _shared(name: str, identity: dict[str, Any], make: Any, timeout: float | None) -> Model:
    """A worker makes each model's client once."""
    model = Model(name, identity, make, timeout)
    return _models.setdefault((name, model.hash, timeout), model)


copyreg.pickle(Model, lambda m: (_shared, (m.name, m.identity, m.make, m.timeout)))
