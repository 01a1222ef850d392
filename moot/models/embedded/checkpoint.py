"""Reading a Llama checkpoint, and refusing one that the engine would run wrongly."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moot.errors import InputError
from moot.models.embedded.hub import fetch, is_cached
from moot.models.embedded.source import check_name, local_folder
from moot.models.embedded.vocabulary import Vocabulary

_INDEX = "model.safetensors.index.json"
_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
# ONNX Runtime's attention rotates no other size of head.
_HEAD_MULTIPLE = 16
_SUPPORTED = {
    "model_type": "llama",
    "hidden_act": "silu",
    "rope_scaling": None,
    "attention_bias": False,
    "mlp_bias": False,
    "quantization_config": None,
}
_FIX = (
    "Choose an unquantized Llama model with a ChatML template, such as "
    "HuggingFaceTB/SmolLM2-1.7B-Instruct, or serve this one and use openai:NAME."
)


@dataclass(frozen=True)
class Shape:
    layers: int
    hidden: int
    inner: int
    heads: int
    kv_heads: int
    head_size: int
    vocabulary: int
    positions: int
    rope_theta: float
    norm_epsilon: float

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Shape":
        heads = config["num_attention_heads"]
        return cls(
            layers=config["num_hidden_layers"],
            hidden=config["hidden_size"],
            inner=config["intermediate_size"],
            heads=heads,
            kv_heads=config.get("num_key_value_heads") or heads,
            head_size=config.get("head_dim") or config["hidden_size"] // heads,
            vocabulary=config["vocab_size"],
            positions=config["max_position_embeddings"],
            rope_theta=(config.get("rope_parameters") or config).get("rope_theta", 10_000),
            norm_epsilon=config["rms_norm_eps"],
        )

    def modules(self) -> dict[str, list[int]]:
        """The dimensions of each module's weight, except the output head's."""
        queries, keys = self.heads * self.head_size, self.kv_heads * self.head_size
        layer = {
            "input_layernorm": [self.hidden],
            "self_attn.q_proj": [queries, self.hidden],
            "self_attn.k_proj": [keys, self.hidden],
            "self_attn.v_proj": [keys, self.hidden],
            "self_attn.o_proj": [self.hidden, queries],
            "post_attention_layernorm": [self.hidden],
            "mlp.gate_proj": [self.inner, self.hidden],
            "mlp.up_proj": [self.inner, self.hidden],
            "mlp.down_proj": [self.hidden, self.inner],
        }
        return {
            "model.embed_tokens": [self.vocabulary, self.hidden],
            **{
                f"model.layers.{n}.{part}": layer[part]
                for n in range(self.layers)
                for part in layer
            },
            "model.norm": [self.hidden],
        }


@dataclass(frozen=True)
class _Tensor:
    file: Path
    offset: int
    dtype: str
    shape: list[int]


class Checkpoint:
    """A repo or a folder. Its small files are checked before any weights are downloaded."""

    def __init__(self, source: str) -> None:
        check_name(source)
        self.source = source
        try:
            self._read()
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            cause = f"the checkpoint is damaged or incomplete ({type(error).__name__}: {error})"
            raise InputError(f"{source}: {cause}. Download it again.") from error

    def _read(self) -> None:
        config = self._json("config.json")
        self._check_architecture(config)
        self._check_template()
        self.shape = Shape.from_config(config)
        if self.shape.head_size % _HEAD_MULTIPLE:
            raise self._unsupported(
                f"its head size, {self.shape.head_size}, is not a multiple of {_HEAD_MULTIPLE}"
            )
        self.head = "model.embed_tokens" if config.get("tie_word_embeddings") else "lm_head"
        [self.tokenizer] = self._files("tokenizer.json")
        self._check_tokenizer()
        self._tensors = {
            name: tensor
            for file in self._weight_files()
            for name, tensor in _contents(file).items()
        }
        self._check_tensors()
        self.parameters = sum(math.prod(tensor.shape) for tensor in self._tensors.values())

    def weight(self, module: str) -> NDArray[np.float32]:
        """One module's weight. It is read, not mapped, so that its memory is freed after use."""
        tensor = self._tensors[f"{module}.weight"]
        values = np.fromfile(
            tensor.file, _STORED_AS[tensor.dtype], math.prod(tensor.shape), offset=tensor.offset
        ).reshape(tensor.shape)
        if tensor.dtype == "BF16":
            values = np.left_shift(values, 16, dtype=np.uint32).view(np.float32)
        return values.astype(np.float32, copy=False)

    def _check_architecture(self, config: dict[str, Any]) -> None:
        for key, supported in _SUPPORTED.items():
            if config.get(key, supported) != supported:
                raise self._unsupported(f"config.json sets {key} to {json.dumps(config[key])}")
        rope = (config.get("rope_parameters") or {}).get("rope_type", "default")
        if rope != "default":
            raise self._unsupported(f"config.json asks for the rope scaling '{rope}'")

    def _check_template(self) -> None:
        template = self._json("tokenizer_config.json").get("chat_template")
        if not template and (file := self._find("chat_template.jinja")):
            template = file[0].read_text(encoding="utf-8")
        if not template:
            raise self._unsupported("it has no chat template")
        if "<|im_start|>" not in str(template):
            raise self._unsupported("its chat template is not ChatML")

    def _check_tokenizer(self) -> None:
        try:
            Vocabulary(self.tokenizer, self.shape.vocabulary)
        except ValueError as error:
            cause = str(error).partition("\n")[0]
            raise self._unsupported(f"its tokenizer.json cannot be used ({cause})") from error

    def _check_tensors(self) -> None:
        modules = self.shape.modules()
        modules[self.head] = modules["model.embed_tokens"]
        for module, expected in modules.items():
            if (tensor := self._tensors.get(f"{module}.weight")) is None:
                raise ValueError(f"it has no {module}.weight")
            if tensor.dtype not in _STORED_AS:
                raise self._unsupported(f"its weights are {tensor.dtype}, not BF16, F16 or F32")
            if tensor.shape != expected:
                raise ValueError(f"{module} is {tensor.shape}, but config.json implies {expected}")
            size = math.prod(expected) * np.dtype(_STORED_AS[tensor.dtype]).itemsize
            if tensor.offset + size > tensor.file.stat().st_size:
                raise ValueError(f"{tensor.file.name} is cut short")
        if f"model.layers.{self.shape.layers}.input_layernorm.weight" in self._tensors:
            raise ValueError(f"it has more layers than the {self.shape.layers} in config.json")

    def _weight_files(self) -> list[Path]:
        # Asking the Hub for a file that it lacks would fail offline, even with every shard cached.
        sharded = not local_folder(self.source) and is_cached(self.source, _INDEX)
        if not sharded and (single := self._find("model.safetensors")):
            return single
        if index := self._find(_INDEX):
            shards = json.loads(index[0].read_bytes())["weight_map"].values()
            return self._files(*sorted(set(shards)))
        raise self._unsupported("it has no safetensors weights")

    def _json(self, name: str) -> dict[str, Any]:
        return dict(json.loads(self._files(name)[0].read_bytes()))

    def _files(self, *names: str) -> list[Path]:
        if files := self._find(*names):
            return files
        raise self._unsupported(f"it lacks {' or '.join(names)}")

    def _find(self, *names: str) -> list[Path] | None:
        if folder := local_folder(self.source):
            files = [folder / name for name in names]
            return files if all(file.is_file() for file in files) else None
        try:
            return fetch(self.source, names)
        except FileNotFoundError:
            return None

    def _unsupported(self, cause: str) -> InputError:
        return InputError(f"{self.source}: moot cannot run this model itself: {cause}. {_FIX}")


def _contents(file: Path) -> dict[str, _Tensor]:
    """A safetensors file is a header's length, that JSON header, and then the raw tensors."""
    with file.open("rb") as stream:
        length = int.from_bytes(stream.read(8), "little")
        if not 0 < length < file.stat().st_size:
            raise ValueError(f"{file.name} is not a safetensors file")
        header = json.loads(stream.read(length))
    return {
        name: _Tensor(file, 8 + length + entry["data_offsets"][0], entry["dtype"], entry["shape"])
        for name, entry in header.items()
        if name != "__metadata__"
    }
