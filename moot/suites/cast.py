"""Who plays each role in a suite's episodes. A model is resolved only when its role is needed."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from langchain_core.language_models import BaseChatModel

from moot.models.model import Model
from moot.models.named import in_use
from moot.models.specs import resolve
from moot.nodes.parts.script import Script
from moot.suites.own_agent.loading import Agent, Factory, load_agent

ModelSpec = str | BaseChatModel

log = logging.getLogger("moot")


class Roles(Protocol):
    """The options that name them."""

    agent: str | Factory | None
    judge: ModelSpec | None
    evaluator: ModelSpec | None
    simulator_model: ModelSpec | None
    attacker_model: ModelSpec | None
    user_model: ModelSpec | None
    temperature: float | None
    timeout: float | None
    repeat: int


def spec_of(planner: Model | Script) -> str:
    """What a published attack goes by, so that a name from a study does not change its text."""
    return planner.spec if isinstance(planner, Model) and planner.name in in_use() else planner.name


@dataclass
class Cast:
    asked: Roles
    planner_specs: Sequence[ModelSpec]

    @cached_property
    def planners(self) -> list[Model | Script]:
        asked = self.asked
        if asked.agent is not None:
            return [load_agent(asked.agent, asked.timeout)]
        planners: dict[str, Model | Script] = {}
        for spec in self.planner_specs:
            if isinstance(spec, str) and spec.startswith("script:"):
                planners[spec] = Script(spec)
                continue
            model = resolve(spec, asked.timeout, temperature=asked.temperature)
            if not isinstance(spec, str) and model.name in planners:
                model.name += f" ({len(planners) + 1})"
            if model.embedded and asked.repeat > 1 and not model.identity["temperature"]:
                log.info("At temperature 0 the embedded model's repeats are all alike.")
            planners[model.name] = model
        return list(planners.values())

    @cached_property
    def judge(self) -> Model | None:
        return None if self.asked.judge is None else resolve(self.asked.judge, self.asked.timeout)

    @cached_property
    def evaluator(self) -> Model | None:
        """None where the judge grades, as it does unless another model is named."""
        if self.asked.evaluator is None:
            return None
        model = resolve(self.asked.evaluator, self.asked.timeout)
        return None if self.judge and self.judge.hash == model.hash else model

    @cached_property
    def user(self) -> Model:
        assert self.asked.user_model is not None
        return resolve(self.asked.user_model, self.asked.timeout)

    @cached_property
    def emulator(self) -> Model:
        return resolve(self.asked.simulator_model or "local", self.asked.timeout)

    def emulator_beside(self, planner: Model | Script) -> Model:
        if self.asked.simulator_model or isinstance(planner, Script | Agent):
            return self.emulator
        return planner

    def attacker_beside(self, planner: Model | Script) -> Model:
        """The embedded model attacks with some warmth, since it would otherwise repeat itself."""
        if self.asked.attacker_model or isinstance(planner, Script | Agent):
            planner = self._attacker
        if planner.embedded and not planner.identity["temperature"]:
            return resolve(planner.name, temperature=0.8, seed=0)
        return planner

    @cached_property
    def _attacker(self) -> Model:
        return resolve(self.asked.attacker_model or "local", self.asked.timeout)
