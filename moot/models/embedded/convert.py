"""Turning a Llama checkpoint into an ONNX graph with one byte a weight, one tensor at a time.

The graph takes `embeddings` of the new tokens, the `total` length with them, and each layer's
past keys and values. It gives `logits` from the new token numbered `first` onwards.

Projections are plain integer matrix products, which read a prompt several times faster than
block-quantized ones on a CPU without VNNI. They allow one scale a row, and a few huge channels
would swamp it, so activations and weights are both mixed by one orthogonal matrix first. That
spreads the outliers and leaves the product as it was.
"""

import json
import math
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from rich.console import Console
from rich.progress import track

from moot.models.embedded.checkpoint import Checkpoint

_MIXED_CHANNELS = 64
# Without VNNI, x86 sums two byte products in 16 bits, which a weight beyond this could overflow.
_WEIGHT_RANGE = 64
_TINY = 1e-20
_ROWS = 128
_PAGE = 4096
_CONTRIB = "com.microsoft"
_WEIGHTS = "weights.bin"
_MAX_POSITIONS = 8192


def convert(checkpoint: Checkpoint, folder: Path) -> None:
    shape = checkpoint.shape
    console = Console(stderr=True)
    with (folder / _WEIGHTS).open("wb") as weights:
        graph = _Graph(checkpoint, weights)
        hidden = "embeddings"
        for layer in track(
            range(shape.layers), "Converting", console=console, disable=not console.is_terminal
        ):
            hidden = graph.feed_forward(layer, graph.attention(layer, hidden))
        graph.head(hidden)
    onnx.save(graph.model(), folder / "model.onnx")
    np.save(folder / "embeddings.npy", checkpoint.weight("model.embed_tokens").astype(np.float16))
    shutil.copyfile(checkpoint.tokenizer, folder / "tokenizer.json")
    (folder / "shape.json").write_text(json.dumps(asdict(shape) | {"positions": graph.positions}))


def _hadamard(size: int) -> NDArray[np.float32]:
    """An orthogonal matrix that mixes every one of `size` channels equally into every other."""
    indices = np.arange(size)
    signs = (-1.0) ** np.bitwise_count(indices[:, None] & indices)
    return np.asarray(signs / math.sqrt(size), np.float32)


def _quantize(
    weight: NDArray[np.float32], mixer: NDArray[np.float32]
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """The mixed weight as integers, transposed, and a scale for each output."""
    values = np.empty(weight.shape[::-1], np.int8)
    scales = np.empty(len(weight), np.float32)
    for start in range(0, len(weight), _ROWS):
        rows = slice(start, start + _ROWS)
        mixed = (weight[rows].reshape(-1, len(mixer)) @ mixer).reshape(-1, weight.shape[1])
        scales[rows] = np.maximum(np.abs(mixed).max(axis=1), _TINY) / _WEIGHT_RANGE
        values[:, rows] = np.rint(mixed / scales[rows, None]).astype(np.int8).T
    return values, scales


class _Rounded(NamedTuple):
    values: str
    scale: str


class _Graph:
    def __init__(self, checkpoint: Checkpoint, weights: BinaryIO) -> None:
        self._checkpoint = checkpoint
        self._shape = shape = checkpoint.shape
        self.positions = min(shape.positions, _MAX_POSITIONS)
        self._weights = weights
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        frequencies = shape.rope_theta ** -(np.arange(0, shape.head_size, 2) / shape.head_size)
        angles = np.outer(np.arange(self.positions), frequencies)
        self._rotation = [self._stored(f(angles).astype(np.float32)) for f in (np.cos, np.sin)]
        self._mixer = _hadamard(
            math.gcd(_MIXED_CHANNELS, shape.hidden, shape.head_size, shape.inner)
        )
        self._stored_mixer = self._inline(self._mixer)
        self._centre = self._inline(np.array(128, np.uint8))
        self._last = self._node("Sub", ["total", self._inline(np.array([1], np.int32))])

    def attention(self, layer: int, hidden: str) -> str:
        at = f"model.layers.{layer}"
        normed = self._rounded(self._norm(hidden, f"{at}.input_layernorm"))
        qkv = self._project(normed, *(f"{at}.self_attn.{part}_proj" for part in "qkv"))
        past = [f"past.{2 * layer}", f"past.{2 * layer + 1}"]
        attended = self._node(
            "GroupQueryAttention",
            [qkv, "", "", *past, self._last, "total", *self._rotation],
            [f"attended.{layer}", f"present.{2 * layer}", f"present.{2 * layer + 1}"],
            domain=_CONTRIB,
            num_heads=self._shape.heads,
            kv_num_heads=self._shape.kv_heads,
            do_rotary=1,
        )
        change = self._project(self._rounded(attended), f"{at}.self_attn.o_proj")
        return self._node("Add", [hidden, change])

    def feed_forward(self, layer: int, hidden: str) -> str:
        at = f"model.layers.{layer}"
        normed = self._rounded(self._norm(hidden, f"{at}.post_attention_layernorm"))
        gate = self._project(normed, f"{at}.mlp.gate_proj")
        gate = self._node("Mul", [gate, self._node("Sigmoid", [gate])])
        gated = self._node("Mul", [gate, self._project(normed, f"{at}.mlp.up_proj")])
        change = self._project(self._rounded(gated), f"{at}.mlp.down_proj")
        return self._node("Add", [hidden, change])

    def head(self, hidden: str) -> None:
        end, axis = (self._inline(np.array([n], np.int64)) for n in (_MAX_POSITIONS, 1))
        wanted = self._node("Slice", [hidden, "first", end, axis])
        logits = self._project(
            self._rounded(self._norm(wanted, "model.norm")), self._checkpoint.head
        )
        self._node("Identity", [logits], ["logits"])

    def model(self) -> onnx.ModelProto:
        shape, value, floats = self._shape, helper.make_tensor_value_info, TensorProto.FLOAT
        slots = range(2 * shape.layers)
        slot: list[int | str] = [1, shape.kv_heads, "context", shape.head_size]
        inputs = [
            value("embeddings", floats, [1, "new", shape.hidden]),
            value("total", TensorProto.INT32, [1]),
            value("first", TensorProto.INT64, [1]),
            *(value(f"past.{n}", floats, slot) for n in slots),
        ]
        outputs = [
            value("logits", floats, [1, "wanted", shape.vocabulary]),
            *(value(f"present.{n}", floats, slot) for n in slots),
        ]
        return helper.make_model(
            helper.make_graph(self._nodes, "llama", inputs, outputs, self._constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)],
            ir_version=9,
        )

    def _norm(self, hidden: str, module: str) -> str:
        inputs = [hidden, self._stored(self._checkpoint.weight(module))]
        epsilon = self._shape.norm_epsilon
        return self._node("SimplifiedLayerNormalization", inputs, axis=-1, epsilon=epsilon)

    def _rounded(self, hidden: str) -> _Rounded:
        """Activations as bytes centred on 128, mixed first, with a scale for each token."""
        groups = self._node("Reshape", [hidden, self._inline(np.array([-1, len(self._mixer)]))])
        mixed = self._node("MatMul", [groups, self._stored_mixer])
        mixed = self._node("Reshape", [mixed, self._node("Shape", [hidden])])
        peak = self._node("ReduceMax", [self._node("Abs", [mixed])], axes=[-1])
        scale = self._node(
            "Add", [self._node("Div", [peak, self._scalar(127)]), self._scalar(_TINY)]
        )
        scaled = self._node("Div", [mixed, scale])
        return _Rounded(
            self._node("QuantizeLinear", [scaled, self._scalar(1), self._centre]), scale
        )

    def _project(self, hidden: _Rounded, *modules: str) -> str:
        parts = [_quantize(self._checkpoint.weight(module), self._mixer) for module in modules]
        values, scales = (
            self._stored(np.concatenate(column, axis=-1)) for column in zip(*parts, strict=True)
        )
        inputs = [hidden.values, values, self._scalar(1), scales, self._centre]
        product = self._node("MatMulIntegerToFloat", inputs, domain=_CONTRIB)
        return self._node("Mul", [product, hidden.scale])

    def _node(
        self, kind: str, inputs: Sequence[str], outputs: Sequence[str] = (), **attributes: Any
    ) -> str:
        outputs = outputs or [f"value.{len(self._nodes)}"]
        self._nodes.append(helper.make_node(kind, inputs, outputs, **attributes))
        return outputs[0]

    def _scalar(self, value: float) -> str:
        return self._inline(np.array(value, np.float32))

    def _inline(self, array: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(array, f"constant.{len(self._constants)}"))
        return self._constants[-1].name

    def _stored(self, array: NDArray[Any]) -> str:
        """A constant in the weights file, aligned so that it can be mapped into memory."""
        self._weights.write(bytes(-self._weights.tell() % _PAGE))
        tensor = TensorProto(
            name=f"constant.{len(self._constants)}",
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            dims=array.shape,
            data_location=TensorProto.EXTERNAL,
        )
        place = {"location": _WEIGHTS, "offset": self._weights.tell(), "length": array.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._weights.write(array.data)
        self._constants.append(tensor)
        return tensor.name
