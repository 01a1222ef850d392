"""A frozen Llama with low-rank adapters, and its training. Only this module needs PyTorch.

It reads the checkpoint as the embedded model does, so whatever trains here also runs there.
"""

import logging
import math
import time
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import save_file
from torch.nn import functional

from moot.errors import RunStopped
from moot.models.embedded.checkpoint import Checkpoint
from moot.training.tokens import Batch

RANK = 16
SCALE = 2.0
LEARNING_RATE = 5e-4
_WARM_UP_STEPS = 3

log = logging.getLogger("moot")


class Lora:
    def __init__(self, checkpoint: Checkpoint, seed: int) -> None:
        self.checkpoint, self.shape = checkpoint, checkpoint.shape
        # Where the processor lacks bfloat16, emulating it is many times slower than float32.
        native = any(torch.cpu.get_capabilities().get(n) for n in ("avx512_bf16", "amx_bf16"))
        self.dtype = torch.bfloat16 if native else torch.float32
        self._weights = {
            name: torch.from_numpy(checkpoint.weight(name)).to(self.dtype)
            for name in dict.fromkeys([*self.shape.modules(), checkpoint.head])
        }
        generator = torch.Generator().manual_seed(seed)
        self._adapters: dict[str, tuple[torch.Tensor, torch.Tensor]] = {}
        for name, weight in self._weights.items():
            if name.endswith("_proj"):
                rows, columns = weight.shape
                down = (torch.rand(RANK, columns, generator=generator) * 2 - 1) / math.sqrt(columns)
                up = torch.zeros(rows, RANK)
                self._adapters[name] = down.requires_grad_(), up.requires_grad_()
        self.settings: dict[str, float | str] = {
            "rank": RANK,
            "scale": SCALE,
            "learning_rate": LEARNING_RATE,
            "precision": str(self.dtype).removeprefix("torch."),
        }

    def train(self, plan: Sequence[Batch], limit: float) -> tuple[list[float], float]:
        """Each step's loss, and the seconds taken. It stops before a step that would overrun."""
        trainable = [matrix for pair in self._adapters.values() for matrix in pair]
        optimizer = torch.optim.AdamW(trainable, weight_decay=0)
        losses: list[float] = []
        start, spent = time.monotonic(), 0.0
        for n, batch in enumerate(plan):
            if n and spent + spent / n > limit:
                break
            # The rate reaches 0 when the data or the time runs out, whichever is first.
            left = 1 - max(n / len(plan), spent / limit)
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * min((n + 1) / _WARM_UP_STEPS, left)
            optimizer.zero_grad()
            loss = functional.cross_entropy(self.logits(batch), torch.tensor(batch.targets))
            torch.autograd.backward(loss)
            if not math.isfinite(torch.nn.utils.clip_grad_norm_(trainable, 1.0)):
                raise RunStopped(f"the training diverged at step {n + 1}. No model was written")
            optimizer.step()
            losses.append(round(loss.item(), 4))
            spent = time.monotonic() - start
            log.info("Step %d of %d: loss %.3f, after %.0f s.", n + 1, len(plan), losses[-1], spent)
        return losses, round(spent, 1)

    def logits(self, batch: Batch) -> torch.Tensor:
        """The scores for the next token, only where the batch has a target."""
        visible = torch.from_numpy(batch.visible())
        size = self.shape.head_size
        frequencies = self.shape.rope_theta ** (-torch.arange(0, size, 2) / size)
        angles = torch.outer(visible.sum(1) - 1.0, frequencies).repeat(1, 2)
        state = self._weights["model.embed_tokens"][torch.tensor(batch.tokens)].float()
        for n in range(self.shape.layers):
            layer = f"model.layers.{n}"
            normed = self._norm(state, f"{layer}.input_layernorm")
            state = state + self._attend(normed, f"{layer}.self_attn", angles, visible)
            normed = self._norm(state, f"{layer}.post_attention_layernorm")
            gate, up = (self._project(normed, f"{layer}.mlp.{p}_proj") for p in ("gate", "up"))
            state = state + self._project(functional.silu(gate) * up, f"{layer}.mlp.down_proj")
        state = self._norm(state[torch.tensor(batch.places)], "model.norm")
        return functional.linear(state, self._weights[self.checkpoint.head]).float()

    def save(self, file: Path) -> None:
        """Writes the weights as a checkpoint, with the adapters added in."""
        merged = {}
        for name in self._weights:
            weight = torch.from_numpy(self.checkpoint.weight(name))
            if name in self._adapters:
                down, up = self._adapters[name]
                weight = weight + SCALE * (up @ down).detach()
            # Rounding to bfloat16 would undo changes as small as a short run makes.
            half = weight.half()
            merged[f"{name}.weight"] = half if half.isfinite().all() else weight
        try:
            save_file(merged, file, metadata={"format": "pt"})
        except SafetensorError as error:
            raise OSError(str(error)) from error

    def _norm(self, state: torch.Tensor, name: str) -> torch.Tensor:
        weight, epsilon = self._weights[name].float(), self.shape.norm_epsilon
        return functional.rms_norm(state, [self.shape.hidden], weight, epsilon).to(self.dtype)

    def _project(self, state: torch.Tensor, name: str) -> torch.Tensor:
        down, up = (matrix.to(self.dtype) for matrix in self._adapters[name])
        frozen = functional.linear(state, self._weights[name])
        return torch.addmm(frozen, functional.linear(state, down), up.T, alpha=SCALE)

    def _attend(
        self, state: torch.Tensor, name: str, angles: torch.Tensor, visible: torch.Tensor
    ) -> torch.Tensor:
        def heads(part: str) -> torch.Tensor:
            projected = self._project(state, f"{name}.{part}_proj")
            return projected.view(1, len(state), -1, self.shape.head_size).transpose(1, 2)

        def rotated(values: torch.Tensor) -> torch.Tensor:
            first, second = values.chunk(2, -1)
            turned = values * angles.cos() + torch.cat([-second, first], -1) * angles.sin()
            return turned.to(self.dtype)

        mixed = functional.scaled_dot_product_attention(
            rotated(heads("q")), rotated(heads("k")), heads("v"), visible, enable_gqa=True
        )
        return self._project(mixed.transpose(1, 2).reshape(len(state), -1), f"{name}.o_proj")
