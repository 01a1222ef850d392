"""The training loop. Only this and `llama` need the extra."""

import logging
import math
import time
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import save_file

from moot.errors import RunStopped
from moot.models.embedded.checkpoint import Checkpoint
from moot.training.llama import RANK, SCALE, Llama
from moot.training.tokens import Batch

LEARNING_RATE = 5e-4
_WARM_UP_STEPS = 3

log = logging.getLogger("moot")


class Lora:
    def __init__(self, checkpoint: Checkpoint, seed: int) -> None:
        self.model = Llama(checkpoint, seed)
        self.settings: dict[str, float | str] = {
            "rank": RANK,
            "scale": SCALE,
            "learning_rate": LEARNING_RATE,
            "precision": str(self.model.dtype).removeprefix("torch."),
        }

    def train(self, plan: Sequence[Batch], limit: float) -> tuple[list[float], float]:
        """Each step's loss, and the seconds taken. It stops before a step that would overrun."""
        optimizer = torch.optim.AdamW(self.model.trainable, weight_decay=0)
        losses: list[float] = []
        start, spent = time.monotonic(), 0.0
        for n, batch in enumerate(plan):
            if n and spent + spent / n > limit:
                break
            # The rate falls to nothing at whichever end comes first, the data's or the clock's.
            left = 1 - max(n / len(plan), spent / limit)
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * min((n + 1) / _WARM_UP_STEPS, left)
            optimizer.zero_grad()
            loss = self.model.loss(batch)
            loss.backward()
            if not math.isfinite(torch.nn.utils.clip_grad_norm_(self.model.trainable, 1.0)):
                raise RunStopped(f"the training diverged at step {n + 1}. No model was written")
            optimizer.step()
            losses.append(round(loss.item(), 4))
            spent = time.monotonic() - start
            log.info("Step %d of %d: loss %.3f, after %.0f s.", n + 1, len(plan), losses[-1], spent)
        return losses, round(spent, 1)

    def save(self, file: Path) -> None:
        try:
            save_file(self.model.merged(), file, metadata={"format": "pt"})
        except SafetensorError as error:
            raise OSError(str(error)) from error
