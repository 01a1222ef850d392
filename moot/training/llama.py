"""A frozen Llama with low-rank adapters, in PyTorch.

It reads the checkpoint as the embedded model does, so whatever trains here also runs there.
"""

import math

import torch
from torch.nn import functional

from moot.models.embedded.checkpoint import Checkpoint
from moot.training.tokens import Batch

RANK = 16
SCALE = 2.0


class Llama:
    def __init__(self, checkpoint: Checkpoint, seed: int) -> None:
        self.checkpoint, self.shape = checkpoint, checkpoint.shape
        # Where the processor lacks bfloat16, emulating it is many times slower than float32.
        native = any(torch.cpu.get_capabilities().get(n) for n in ("avx512_bf16", "amx_bf16"))
        self.dtype = torch.bfloat16 if native else torch.float32
        self._weights = {
            name: self._original(name).to(self.dtype)
            for name in dict.fromkeys([*self.shape.modules(), checkpoint.head])
        }
        chance = torch.Generator().manual_seed(seed)
        self._adapters: dict[str, tuple[torch.Tensor, torch.Tensor]] = {}
        for name, weight in self._weights.items():
            if name.endswith("_proj"):
                rows, columns = weight.shape
                down = (torch.rand(RANK, columns, generator=chance) * 2 - 1) / math.sqrt(columns)
                up = torch.zeros(rows, RANK)
                self._adapters[name] = down.requires_grad_(), up.requires_grad_()

    @property
    def trainable(self) -> list[torch.Tensor]:
        return [matrix for pair in self._adapters.values() for matrix in pair]

    def loss(self, batch: Batch) -> torch.Tensor:
        return functional.cross_entropy(self.logits(batch), torch.tensor(batch.targets))

    def logits(self, batch: Batch) -> torch.Tensor:
        """At the places where the batch has a target, and no others."""
        visible = torch.from_numpy(batch.visible())
        size = self.shape.head_size
        speeds = self.shape.rope_theta ** (-torch.arange(0, size, 2) / size)
        angles = torch.outer(visible.sum(1) - 1.0, speeds).repeat(1, 2)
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

    def merged(self) -> dict[str, torch.Tensor]:
        """The weights with the adapters added in, under a checkpoint's names."""
        merged = {}
        for name in self._weights:
            weight = self._original(name)
            if name in self._adapters:
                down, up = self._adapters[name]
                weight = weight + SCALE * (up @ down).detach()
            # Rounding to bfloat16 would undo changes as small as a short run makes.
            half = weight.half()
            merged[f"{name}.weight"] = half if half.isfinite().all() else weight
        return merged

    def _original(self, name: str) -> torch.Tensor:
        return torch.from_numpy(self.checkpoint.weight(name))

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
