"""Work spread over Ray: this machine's cores, or the cluster at RAY_ADDRESS."""

import asyncio
import logging
import os
import pickle
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from importlib.metadata import version
from inspect import isawaitable
from typing import Any

from moot.domains.pickling import allow_pickling
from moot.errors import InputError, RunStopped, suggest
from moot.jobs.ray_private import without_reporting

EXECUTORS = ("local", "ray")
RESTARTS = 3

# Where models are is part of a result's key, so workers must agree. Keys are never shipped.
_FORWARDED = ("OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL")

log = logging.getLogger("moot")


class _Worker:
    """One for each core. Its event loop keeps many model calls in flight."""

    def __init__(self, variables: dict[str, str], wanted: str) -> None:
        if version("moot") != wanted:
            raise RuntimeError(f"it has moot {version('moot')}, and this machine has {wanted}")
        os.environ.update(variables)

    async def call(self, work: bytes) -> Any:
        """moot's errors come back as values, since Ray would wrap them in a class of its own."""
        try:
            function, arguments = pickle.loads(work)
            result = function(*arguments)
            return await result if isawaitable(result) else result
        except (InputError, RunStopped) as error:
            return error


class Cluster:
    def __init__(self, ray: Any) -> None:
        self._ray = ray
        self.nodes = sum(node["Alive"] for node in ray.nodes())
        cores = max(int(ray.cluster_resources().get("CPU", 0)), 1)
        variables = {name: os.environ[name] for name in _FORWARDED if name in os.environ}
        # A worker claims no core, so that it can restart on any node that is left.
        placing = {"num_cpus": 0, "scheduling_strategy": "SPREAD"}
        kind = ray.remote(max_restarts=-1, max_task_retries=RESTARTS, **placing)(_Worker)
        self.workers = [kind.remote(variables, version("moot")) for _ in range(cores)]
        self._busy = Counter[int]()

    async def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Run it on the least busy worker. If that dies, Ray starts another to run it again."""
        try:
            work = pickle.dumps((function, arguments))
        except Exception as error:  # anything that a user's object raises when it is pickled
            cause = f"This cannot be sent to Ray's workers: {error}."
            raise InputError(f"{cause} Give models by name, or use --executor local.") from None
        n = min(range(len(self.workers)), key=self._busy.__getitem__)
        self._busy[n] += 1
        try:
            result = await self.workers[n].call.remote(work)
        except self._ray.exceptions.RayError as error:
            raise RunStopped(
                f"a Ray worker failed: {str(error).strip().splitlines()[-1]}"
            ) from None
        finally:
            self._busy[n] -= 1
        if isinstance(result, InputError | RunStopped):
            raise result
        return result

    async def map(
        self, function: Callable[..., Any], each: Iterable[tuple[object, ...]]
    ) -> list[Any]:
        """For work that keeps a core busy: one piece at a time on each worker."""
        room = asyncio.Semaphore(len(self.workers))

        async def one(arguments: tuple[object, ...]) -> Any:
            async with room:
                return await self.call(function, *arguments)

        return await asyncio.gather(*map(one, each))


@contextmanager
def cluster_for(executor: str) -> Iterator[Cluster | None]:
    if executor not in EXECUTORS:
        raise InputError(f"There is no executor '{executor}'. {suggest(executor, EXECUTORS)}")
    if executor == "local":
        yield None
        return
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        ray: Any = import_module("ray")
    except ImportError:
        raise InputError("--executor ray needs its extra: pip install 'moot[ray]'") from None
    address, ours = os.environ.get("RAY_ADDRESS"), not ray.is_initialized()
    try:
        if ours:
            where = (
                {"address": address}
                if address
                else {"address": "local", "include_dashboard": False}
            )
            with without_reporting():
                ray.init(logging_level=logging.ERROR, log_to_driver=False, **where)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"Ray cannot be reached: {error} Check RAY_ADDRESS.") from None
    allow_pickling()
    cluster = Cluster(ray)
    log.info("Running on Ray. Nodes: %d; workers: %d.", cluster.nodes, len(cluster.workers))
    # Ray announces a dead worker on standard output, at the time or as it shuts down.
    with redirect_stdout(sys.stderr):
        try:
            yield cluster
        finally:
            for worker in cluster.workers:
                ray.kill(worker)
            if ours:
                ray.shutdown()
