"""A job's work on a cluster. The store, the token cap and tracing stay on this machine."""

import copyreg
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from moot.episode import Episode
from moot.models.caller import Budget, Caller
from moot.models.faults import ModelFailure
from moot.models.specs import Model, Toolset
from moot.result import Result
from moot.runs import tracing
from moot.runs.cluster import Cluster, cluster_for
from moot.runs.playing import EpisodeJob
from moot.runs.runner import CONCURRENCY, Job, Runner, timed

_models: dict[tuple[str, str, float | None], Model] = {}


@contextmanager
def spread(
    runner: Runner, executor: str, models: Iterable[Model], asked: int | None
) -> Iterator[None]:
    """While this lasts, the runner's jobs go to the executor."""
    with cluster_for(executor) as cluster:
        if cluster:
            # The embedded model uses every core of its node, and gigabytes for each copy.
            embedded = any(model.embedded for model in models)
            runner.concurrency = asked or (
                cluster.nodes if embedded else CONCURRENCY * len(cluster.workers)
            )
            runner.cluster = partial(_perform, cluster)
        yield


async def _perform(cluster: Cluster, job: Job, caller: Caller) -> Result:
    """An episode runs there whole. Any other job runs here, and makes its model calls there."""
    rate = caller.budget.per_minute
    share = rate and rate / len(cluster.workers)
    if not isinstance(job, EpisodeJob):

        async def relay(model: Model, prompt: Sequence[BaseMessage], tools: Toolset) -> AIMessage:
            reply: AIMessage | ModelFailure = await cluster.call(_ask, model, prompt, tools, share)
            if isinstance(reply, ModelFailure):
                raise reply
            return reply

        caller.relay = relay
        return await timed(job, caller)
    caller.budget.check()
    untraced = replace(job, tracing=tracing.Tracing(), watch=None)
    played: tuple[Episode, dict[str, str]] = await cluster.call(_play, untraced, share)
    result, refusals = played
    caller.budget.refusals |= refusals
    caller.budget.spent += result.tokens
    job.tracing.send_finished(result)
    return result


async def _play(job: EpisodeJob, rate: float | None) -> tuple[Result, dict[str, str]]:
    job.prepare()
    budget = _budget(rate)
    return await timed(job, Caller(budget=budget, repeat=job.repeat)), budget.refusals


async def _ask(
    model: Model, prompt: Sequence[BaseMessage], tools: Toolset, rate: float | None
) -> AIMessage | ModelFailure:
    model.prepare()
    try:
        with tracing.off():
            return await Caller(budget=_budget(rate)).ask(model, prompt, lambda reply: reply, tools)
    except ModelFailure as failure:
        return failure


@cache
def _budget(rate: float | None) -> Budget:
    """One for the worker, so that all its jobs narrow together after a 429."""
    return Budget(per_minute=rate)


def _shared(name: str, identity: dict[str, Any], make: Any, timeout: float | None) -> Model:
    """A worker makes each model's client once."""
    model = Model(name, identity, make, timeout)
    return _models.setdefault((name, model.hash, timeout), model)


copyreg.pickle(Model, lambda m: (_shared, (m.name, m.identity, m.make, m.timeout)))
