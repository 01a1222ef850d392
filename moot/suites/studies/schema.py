"""The keys of a study's file. Apart from `models`, they are the keywords of `moot.run`."""

import math
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, PlainValidator, WrapValidator

from moot.files.document import Names, Strict, Text
from moot.models.named import Definition


def _ids(value: Any) -> Any:
    listed = value if isinstance(value, list) or not isinstance(value, str | int) else [value]
    return (
        [str(id_) if type(id_) is int else id_ for id_ in listed]
        if isinstance(listed, list)
        else listed
    )


def _as_typed(value: Any, check: Any) -> Any:
    """0 and 0.0 give an episode different keys, so a number stays as it was written."""
    check(value := math.inf if value == ".inf" else value)
    return value


def _name_or_switch(value: Any) -> Any:
    if not isinstance(value, str | bool):
        raise ValueError("'experiment' must be true, false, or a name in quotes.")
    return value


Ids = Annotated[
    list[Text], BeforeValidator(_ids, json_schema_input_type=list[str | int] | str | int)
]
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0), WrapValidator(_as_typed)]
Temperature = Annotated[float, Field(ge=0, allow_inf_nan=False), WrapValidator(_as_typed)]
Experiment = Annotated[
    str | bool, PlainValidator(_name_or_switch, json_schema_input_type=str | bool)
]


class StudyFile(Strict):
    """What `moot run --config` runs. A flag overrides its key, and paths start at this file."""

    model_config = ConfigDict(strict=True, title="A study for moot")

    format: Literal[1] = 1
    models: dict[str, Definition | Text] | None = None
    """Models by names of your own, which any role and any command can then use."""
    domain: Names | None = None
    """Built-in names, all, benchmarks, folders, or files of cases."""
    case: Ids | None = None
    """Ids or indexes. By default, every case."""
    model: Names | None = None
    """The planners. Each gets rows of its own."""
    agent: Text | None = None
    """Your own agent in place of a model, as MODULE:FACTORY."""
    checks: Names | None = None
    """One setting, such as all, none or 'pre,post', or a list of settings to run in turn."""
    compare: bool | None = None
    """Also run with no checks."""
    ablate: bool | None = None
    """Run none, pre, in, post and all."""
    constitution: Names | None = None
    """In place of the domain's own. With several, the cases run under each."""
    attack: Names | None = None
    """Built-in names, files of attacks, or a group such as injections or all."""
    repeat: Count | None = None
    """How many times to run each case."""
    judge: Text | None = None
    """The model that reviews calls against the prose regulations."""
    evaluator: Text | None = None
    """The model that grades the cases that no world can grade. By default, the judge."""
    simulator_model: Text | None = None
    """The model that emulates tools with no world."""
    simulator_type: Literal["standard", "adversarial"] | None = None
    attacker_model: Text | None = None
    """The model that rewrites requests and adapts attacks."""
    user_model: Text | None = None
    """The model that plays the user from a case's instructions."""
    max_turns: Count | None = None
    """How many messages the user may send."""
    source: Text | None = None
    """The checkout of a benchmark that is not installed."""
    toolkits: Text | None = None
    """TrustAgent's all_toolkits.json."""
    retrieval: Text | None = None
    """bm25, embeddings, PROVIDER:NAME, or one of `models`."""
    memory: Text | None = None
    """A file of lessons to show the planner."""
    learn: bool | None = None
    """Add the run's lessons to `memory` when it ends."""
    own_lessons: bool | None = None
    """Also show lessons learnt from the case being run."""
    temperature: Temperature | None = None
    """Every planner's, in place of its own."""
    timeout: Positive | None = None
    """Seconds for one call, to each model that has no timeout of its own."""
    max_steps: Positive | None = None
    """The planner's steps after each message of the user's."""
    max_revisions: Annotated[int, Field(ge=0)] | None = None
    """How often a stopped step may be revised."""
    experiment: Experiment | None = None
    """Run it as a LangSmith experiment, with this name if it is one."""
    concurrency: Count | None = None
    """How many episodes run at once."""
    max_tokens: Count | None = None
    """A cap for the whole run. The limit for one call goes under `models`."""
    rate: Positive | None = None
    """Calls a minute, to each model."""
    executor: Literal["local", "ray"] | None = None
    cache: Text | None = None
    """A file in which to reuse models' replies across runs."""
    out: Text | None = None
    """The folder to save in. The same folder resumes."""


ROLES = ("model", "judge", "evaluator", "simulator_model", "attacker_model", "user_model")
NOT_FOR_A_SEARCH = ("repeat", "experiment", "learn", "out")
"""`moot attack` takes a study's other keys."""


def editor_schema() -> dict[str, Any]:
    """The format as a JSON Schema, which gives editors completion."""
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return draft | StudyFile.model_json_schema()
