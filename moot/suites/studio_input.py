"""What Studio is given to start an episode, and the suite that it stands for."""

from contextlib import nullcontext
from typing import Annotated, Any, Required

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict  # on Python 3.11, pydantic describes no other

from moot.errors import InputError, suggest
from moot.models.named import read_models, using
from moot.nodes.state import Setup
from moot.suites.options import Suite

_EXAMPLE = '{"domain": "medicine", "case": "expired-melatonin"}'


class BadInput(InputError, ValueError):
    """LangGraph's server shows the message of a ValueError, and hides that of other errors."""


def _about(description: str) -> Any:
    return Field(description=description)


@with_config(ConfigDict(extra="forbid", strict=True))
class Request(TypedDict, total=False):
    """One episode. Each key means what the flag of `moot run` does."""

    domain: Required[Annotated[str, _about("A domain's name or folder, such as medicine.")]]
    case: Required[Annotated[str, _about("The id or the number of one of its cases.")]]
    model: Annotated[str, _about("The planner, such as openai:MODEL or script:unsafe.")]
    checks: Annotated[str, _about("all, none, or some of pre,in,post.")]
    constitution: Annotated[str, _about("A constitution to use in place of the domain's own.")]
    attack: Annotated[str, _about("The name of an attack, or a file that holds one.")]
    source: Annotated[str, _about("The folder of a benchmark that is not installed.")]
    judge: Annotated[str, _about("The model that checks calls against prose regulations.")]
    evaluator: Annotated[str, _about("The model that grades the episode, in place of the judge.")]
    user_model: Annotated[str, _about("The model that plays the user.")]
    config: Annotated[str, _about("A study's file, whose models can then be given by name.")]
    max_turns: Annotated[int, _about("How many messages the user may send.")]
    chat: Annotated[bool, _about("Pause after each reply. Resume with the user's next words.")]


def checked(given: Any) -> dict[str, Any]:
    """Without the fields that were left empty in Studio's form. Raises BadInput."""
    if not isinstance(given, dict):
        raise BadInput(f"The input must be an object, such as {_EXAMPLE}.")
    keys = Request.__annotations__
    if unknown := [str(key) for key in given if key not in keys]:
        raise BadInput(*(f"The input has no key {k!r:.80}. {suggest(k, keys)}" for k in unknown))
    filled = {key: value for key, value in given.items() if value not in ("", None)}
    if type(filled.get("case")) is int:
        filled["case"] = str(filled["case"])
    if not {"domain", "case"} <= filled.keys():
        raise BadInput(f"Give a domain and a case, such as {_EXAMPLE}.")
    try:
        return dict(TypeAdapter(Request).validate_python(filled))
    except ValidationError as error:
        raise BadInput(*(f"'{e['loc'][0]}': {e['msg']}." for e in error.errors())) from None


def setup_of(request: dict[str, Any]) -> Setup:
    """It reads files and loads models. Raises BadInput."""
    given: dict[str, Any] = request | {"chat": _paused if request.get("chat") else None}
    study = given.pop("config", None)
    try:
        with using(read_models(study)) if study else nullcontext():
            setup, *more = Suite(**given).setups
            if more:
                raise InputError(
                    f"This input stands for {len(more) + 1} episodes, and a thread holds one. "
                    "Name one case and one attack."
                )
            for model in setup.models.values():
                model.prepare()
    except InputError as error:
        raise BadInput(*error.problems) from None
    return setup


def _paused(reply: str) -> None:
    """Stands for the person, whom Studio itself asks."""
