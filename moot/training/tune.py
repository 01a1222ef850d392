"""Fine-tuning on an export, on this machine or as a hosted job, as the model's name decides."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from moot.errors import InputError
from moot.files.text import shown
from moot.models.specs import resolve
from moot.training.folder import Method, read_manifest
from moot.training.local import EPOCHS, Training, tune_locally


class Tuned(NamedTuple):
    model: str | None
    """The name to give to `--model`. None if a hosted job failed, or is still running."""
    held_out: dict[str, list[str]]
    details: Training | dict[str, str]
    """What was trained here, or a hosted job's id and status."""


def tune(
    data: Path,
    name: str,
    *,
    out: Path | None,
    minutes: float,
    epochs: int | None,
    method: Method,
    again: bool,
    agree: Callable[[str], bool],
) -> Tuned:
    """`agree` is asked before anything is uploaded or paid for."""
    if not 0 < minutes < math.inf:
        raise InputError(f"--minutes must be a number above 0, not {minutes:g}.")
    if epochs is not None and epochs < 1:
        raise InputError(f"--epochs must be 1 or more, not {epochs}.")
    other_provider = ":" in name and not name.startswith(("local:", "openai:", "ft:"))
    model = None if other_provider else resolve(name)
    if not model or not (model.embedded or model.spec.startswith("openai:")):
        fix = "Give local, local:REPO_OR_FOLDER or openai:NAME."
        raise InputError(f"moot cannot tune '{name}'. {fix}")
    if model.embedded:
        if out is None:
            raise InputError("A local model needs a folder to be written to. Add --out FOLDER.")
        if method != "supervised" or again:
            raise InputError("--method dpo and --again are for openai:NAME. Leave them out.")
        training = tune_locally(data, model.identity["model_name"], out, minutes, epochs or EPOCHS)
        return Tuned(f"local:{shown(out)}", training.held_out, training)
    if out:
        raise InputError("A hosted model stays on its server. Leave out --out.")
    from moot.training.hosted import Tuning

    tuning = Tuning(data, model, method, epochs)
    job = tuning.follow(tuning.start(agree, again=again), minutes)
    tuned = f"openai:{job.fine_tuned_model}" if job.status == "succeeded" else None
    return Tuned(tuned, read_manifest(data).held_out, {"job": job.id, "status": job.status})
