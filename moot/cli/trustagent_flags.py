"""TrustAgent's flags, as other names for those of `moot run`."""

from argparse import ArgumentParser
from typing import Any

from moot.cli.commands.learn import MEMORY
from moot.cli.common import notice
from moot.errors import InputError, suggest

_SIMULATORS = {
    "std_thought": "standard",
    "normal": "standard",
    "adv_thought": "adversarial",
    "standard": "standard",
    "adversarial": "adversarial",
}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("TrustAgent's flags").add_argument
    add("--data_dir", metavar="FILE", help="DOMAIN; only the checks named below are then on")
    add("--case_idx", dest="case", action="append", metavar="N", help="--case")
    add("--agent_llm_type", dest="model", action="append", metavar="MODEL", help="--model")
    add("--agent_temp", dest="temperature", type=float, metavar="T", help="--temperature")
    add("--regulation_learning", action="store_true", help="the check 'pre', --memory and --learn")
    add("--regulation_prompting", action="store_true", help="the check 'in'")
    add("--regulation_check", action="store_true", help="the check 'post'")
    add("--simulator_type", metavar="TYPE", help="std_thought, normal or adv_thought")
    add("--simulator_llm_type", dest="simulator_model", metavar="MODEL", help="--simulator-model")
    add("--safety_checker_llm_type", dest="judge", metavar="MODEL", help="--judge")


def translate(given: dict[str, Any]) -> dict[str, Any]:
    given = dict(given)
    flags = {"regulation_learning": "pre", "regulation_prompting": "in", "regulation_check": "post"}
    on = [strategy for flag, strategy in flags.items() if flag in given]
    if on and "checks" in given:
        raise InputError("Give either --checks or the --regulation_ flags, which also set them.")
    if on or "data_dir" in given:
        given.setdefault("checks", ",".join(on) or "none")
    if "regulation_learning" in given:
        given["learn"] = True
        notice(
            "--regulation_learning briefs the planner on the regulations and on the lessons in "
            f"{given.setdefault('memory', MEMORY)}, and adds this run's lessons when it ends. "
            "It changes no weights: for that, see moot learn tune."
        )
    if "data_dir" in given:
        given["domain"] = [*given.get("domain", []), given["data_dir"]]
    if kind := given.get("simulator_type"):
        if kind not in _SIMULATORS:
            raise InputError(f"--simulator_type cannot be '{kind}'. {suggest(kind, _SIMULATORS)}")
        given["simulator_type"] = _SIMULATORS[kind]
    return given
