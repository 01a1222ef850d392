"""A dry run: how many episodes a run has, and what those that are left may cost."""

from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel

from moot.files.text import shown
from moot.models.endpoints import sending_nothing
from moot.models.model import Model
from moot.nodes.state import Setup
from moot.records.result import Usage
from moot.store.database import FILE, Store
from moot.store.folders import folder_for
from moot.store.prices import cost
from moot.suites.episode_job import EpisodeJob
from moot.suites.execution import Plan
from moot.suites.options import RunOptions
from moot.suites.own_agent.loading import Agent
from moot.suites.studies.forecast import HIGH, LIKELY, LOW, METHOD, forecast


class Range(BaseModel):
    low: float
    likely: float
    high: float


class ModelEstimate(BaseModel):
    name: str
    roles: list[str]
    calls: Range | None = None
    """None for your own agent, whose prompts moot does not write."""
    input_tokens: Range | None = None
    output_tokens: Range | None = None
    cost: Range | None = None
    """In US dollars. None where it has no known price."""
    why_no_cost: str | None = None


class Estimate(BaseModel):
    episodes: int
    done: int
    """Those that are already saved in `out`, and that cost nothing more."""
    to_run: int
    out: str | None
    models: list[ModelEstimate]
    cost: Range | None
    """In US dollars. None unless every hosted model has a price, and there is one."""
    method: str = METHOD
    warnings: list[str]


_ON_THIS_MACHINE = "it runs on this machine"
_NOT_CALLED = "no call to it is expected"


def estimate(options: RunOptions) -> Estimate:
    """Raises InputError as the run would, but needs no key. Sends, downloads and saves nothing."""
    with sending_nothing() as missing_keys:
        plan = options.plan
        for model in plan.models:
            _ = model.chat
    folder = Path(options.out).expanduser() if options.out else folder_for(plan.title, plan.name)
    left = _left(plan, folder)
    models = _by_model(left)
    free = (_ON_THIS_MACHINE, _NOT_CALLED)
    billed = [model.cost for model in models if model.why_no_cost not in free]
    known = [each for each in billed if each]
    total = {end: sum(getattr(each, end) for each in known) for end in Range.model_fields}
    warnings = [f"It cannot run yet: {message}" for message in dict.fromkeys(missing_keys)]
    if options.retrieval not in (None, "bm25", "embeddings", "local"):
        warnings.append("The calls for embeddings are not counted.")
    episodes, to_run = len(plan.setups) * plan.repeat, sum(left.values())
    return Estimate(
        episodes=episodes,
        done=episodes - to_run,
        to_run=to_run,
        out=shown(folder) if options.out or folder.exists() else None,
        models=models,
        cost=Range(**total) if known and known == billed else None,
        warnings=warnings,
    )


def _left(plan: Plan, folder: Path) -> dict[Setup, int]:
    """How many repeats of each setup have no result yet, or an error."""
    if plan.speaker or not (folder / FILE).is_file():
        return dict.fromkeys(plan.setups, plan.repeat)
    with Store(folder) as store:
        return {
            setup: sum(
                not store.done(
                    EpisodeJob(setup, setup.recording.repeat if setup.recording else n).key
                )
                for n in range(plan.repeat)
            )
            for setup in plan.setups
        }


def _by_model(left: dict[Setup, int]) -> list[ModelEstimate]:
    models: dict[str, Model] = {}
    roles: dict[str, dict[str, None]] = defaultdict(dict)
    usage: dict[str, list[Usage]] = defaultdict(lambda: [Usage(), Usage(), Usage()])
    for setup, times in left.items():
        if not times:
            continue
        for role, model in setup.models.items():
            models[model.name], roles[model.name][role] = model, None
        for n, scenario in enumerate((LOW, LIKELY, HIGH)):
            for model, used in forecast(setup, scenario).items():
                total = usage[model.name][n]
                total.calls += used.calls * times
                total.input_tokens += used.input_tokens * times
                total.output_tokens += used.output_tokens * times
    return [_estimate(model, list(roles[name]), usage[name]) for name, model in models.items()]


def _estimate(model: Model, roles: list[str], usage: list[Usage]) -> ModelEstimate:
    found = ModelEstimate(name=model.name, roles=roles)
    if isinstance(model, Agent):
        found.why_no_cost = "your agent makes its own calls"
        return found
    for count in ("calls", "input_tokens", "output_tokens"):
        setattr(found, count, _range([getattr(each, count) for each in usage]))
    costs = [cost({model.spec: each}) if each.calls else 0.0 for each in usage]
    if not any(each.calls for each in usage):
        found.why_no_cost = _NOT_CALLED
    elif model.embedded:
        found.why_no_cost = _ON_THIS_MACHINE
    elif model.identity.get("base_url"):
        found.why_no_cost = "it has a server of your choosing"
    elif None in costs:
        found.why_no_cost = "it has no list price that moot knows"
    else:
        found.cost = _range([each or 0.0 for each in costs])
    return found


def _range(ends: list[float]) -> Range:
    return Range(low=ends[0], likely=ends[1], high=ends[2])
