"""Tuning on this machine: an export goes in, and a folder that `local:FOLDER` runs comes out."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from random import Random
from typing import Literal

from pydantic import BaseModel

from moot.errors import InputError, Problem, RunStopped
from moot.files.json import digest
from moot.files.text import shown
from moot.models.embedded.checkpoint import Checkpoint
from moot.models.embedded.vocabulary import Vocabulary
from moot.training.folder import read_manifest, training_lines, write_record
from moot.training.lines import Line
from moot.training.tokens import ModelCall, batches, model_calls

EPOCHS = 3
MAX_TOKENS = 3072
RECORD = "training.json"

_SEED = 0
_COPIED = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")

log = logging.getLogger("moot")


class Training(BaseModel):
    """What made a tuned model. It is saved beside the weights."""

    format: Literal[1] = 1
    base: str
    data: str
    """A hash of the lines."""
    examples: int
    too_long: int
    held_out: dict[str, list[str]]
    settings: dict[str, float | str]
    planned_steps: int
    losses: list[float]
    """One for each step that was taken."""
    seconds: float


def tune_locally(data: Path, source: str, out: Path, minutes: float, epochs: int) -> Training:
    """`minutes` bounds the training; loading and saving come on top."""
    lines, held_out = training_lines(data, "supervised"), read_manifest(data).held_out
    if not (find_spec("torch") and find_spec("safetensors")):
        raise InputError(
            "Tuning a local model needs PyTorch. In moot's folder, run: pip install '.[lora]'"
        )
    with _new_folder(out) as folder:
        checkpoint = Checkpoint(source)
        examples = _examples(lines, checkpoint)
        if not examples:
            raise InputError(Problem("has no example to train on. Export more runs.", shown(data)))
        random = Random(_SEED)
        plan = [batch for _ in range(epochs) for batch in batches(examples, random)]
        from moot.training.lora import Lora

        lora = Lora(checkpoint, _SEED)
        losses, seconds = lora.train(plan, minutes * 60)
        log.info("Merging the weights into %s.", shown(out))
        lora.save(folder / "model.safetensors")
        for name in _COPIED:
            if (file := checkpoint.tokenizer.with_name(name)).is_file():
                shutil.copyfile(file, folder / name)
        training = Training(
            base=source,
            data=digest(lines),
            examples=len(examples),
            too_long=len(lines) - len(examples),
            held_out=held_out,
            settings=lora.settings | {"epochs": epochs, "minutes": minutes, "seed": _SEED},
            planned_steps=len(plan),
            losses=losses,
            seconds=seconds,
        )
        write_record(folder / RECORD, training)
        # safetensors makes its file readable by its owner alone, whatever the umask.
        shutil.copymode(folder / RECORD, folder / "model.safetensors")
    return training


def _examples(lines: list[Line], checkpoint: Checkpoint) -> list[list[ModelCall]]:
    vocabulary = Vocabulary(checkpoint.tokenizer, checkpoint.shape.vocabulary)
    limit = min(MAX_TOKENS, checkpoint.shape.positions)
    examples = (model_calls(line, vocabulary) for line in lines)
    kept = [calls for calls in examples if sum(map(len, calls[-1])) <= limit]
    if long := len(lines) - len(kept):
        log.info("Left out %d of the examples, for being over %d tokens long.", long, limit)
    return kept


@contextmanager
def _new_folder(out: Path) -> Iterator[Path]:
    """A scratch folder that becomes `out` on success. A bad path fails before any training."""
    target = out.resolve()
    partial = target.parent / f".{target.name}.{os.getpid()}.partial"
    try:
        if target.exists() and (target.is_file() or any(target.iterdir())):
            raise InputError(Problem("is there already. Choose a new folder.", shown(out)))
        partial.mkdir(parents=True)
        yield partial
        partial.replace(target)
    except OSError as error:
        raise InputError(Problem(f"cannot be written: {error}.", shown(out))) from None
    except KeyboardInterrupt:
        raise RunStopped("it was interrupted. No model was written") from None
    finally:
        shutil.rmtree(partial, ignore_errors=True)
