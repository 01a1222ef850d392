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
    add(
        "--data_dir",
        metavar="FILE",
        help="TrustAgent's file of cases, in place of DOMAIN; only the stages that the "
        "--regulation_ flags name are then on",
    )
    add("--case_idx", dest="case", action="append", metavar="N", help="the same as --case")
    add(
        "--agent_llm_type",
        dest="model",
        action="append",
        metavar="MODEL",
        help="the same as --model",
    )
    add(
        "--agent_temp",
        dest="temperature",
        type=float,
        metavar="T",
        help="the same as --temperature",
    )
    add(
        "--regulation_learning",
        action="store_true",
        help="turn on the stage 'pre', with --memory and --learn",
    )
    add("--regulation_prompting", action="store_true", help="turn on the stage 'in'")
    add("--regulation_check", action="store_true", help="turn on the stage 'post'")
    add(
        "--simulator_type",
        metavar="TYPE",
        help="the same as --simulator-type: std_thought and normal mean standard, and "
        "adv_thought means adversarial",
    )
    add(
        "--simulator_llm_type",
        dest="simulator_model",
        metavar="MODEL",
        help="the same as --simulator-model",
    )
    add("--safety_checker_llm_type", dest="judge", metavar="MODEL", help="the same as --judge")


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
