import json

import numpy as np
import pytest

from moot.models.embedded.chat import EmbeddedChatModel, _require_packages
from moot.models.embedded.embeddings import MiniLMEmbeddings
from moot.models.embedded.engine import engine_for

from support import or_skip

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
MERGES = [["=", '"'], ['"', ")"], ['"', ","], ['"', "}"], ['"', "]"]]
CONFIG = {
    "model_type": "llama",
    "num_hidden_layers": 2,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 272,
    "max_position_embeddings": 2048,
    "rope_theta": 500,
    "rms_norm_eps": 1e-5,
    "tie_word_embeddings": False,
}


class TinyCheckpoint:
    """A random Llama with a token for each byte. It knows nothing, so only a grammar guides it."""

    def __init__(self, folder, dtype="F32", shards=1, **config):
        folder.mkdir()
        self.folder = folder
        self.source = str(folder)
        self.config = CONFIG | config
        self.weights = _random_weights(self.config)
        self.write("config.json", self.config)
        self.write("tokenizer.json", _tokenizer())
        self.write("tokenizer_config.json", {"chat_template": "<|im_start|>{{ role }}"})
        self.save_weights(dtype, shards)

    def write(self, name, value):
        (self.folder / name).write_text(json.dumps(value))

    def save_weights(self, dtype="F32", shards=1):
        files = [f"model-{n}.safetensors" for n in range(shards)]
        if shards == 1:
            files = ["model.safetensors"]
        places = {name: files[n % shards] for n, name in enumerate(self.weights)}
        for file in files:
            held = {name: self.weights[name] for name in places if places[name] == file}
            (self.folder / file).write_bytes(_safetensors(held, dtype))
        if shards > 1:
            weight_map = {f"{name}.weight": file for name, file in places.items()}
            self.write("model.safetensors.index.json", {"weight_map": weight_map})

    def model(self, **settings):
        return EmbeddedChatModel(source=self.source, **settings)


def _random_weights(config):
    random = np.random.default_rng(0)
    hidden, inner = config["hidden_size"], config["intermediate_size"]
    keys = hidden // config["num_attention_heads"] * config["num_key_value_heads"]

    def matrix(rows, columns):
        return random.normal(0, columns**-0.5, (rows, columns))

    def norm():
        return random.uniform(0.5, 1.5, hidden)

    weights = {"model.embed_tokens": matrix(config["vocab_size"], hidden) * 8, "model.norm": norm()}
    if not config["tie_word_embeddings"]:
        weights["lm_head"] = matrix(config["vocab_size"], hidden)
        # Its best tokens are nearly tied, at about 3. At 0, ending the reply is never among them.
        weights["lm_head"][: len(SPECIAL)] = 0
    for n in range(config["num_hidden_layers"]):
        layer = {
            "input_layernorm": norm(),
            "self_attn.q_proj": matrix(hidden, hidden) * 1.5,
            "self_attn.k_proj": matrix(keys, hidden) * 1.5,
            "self_attn.v_proj": matrix(keys, hidden),
            "self_attn.o_proj": matrix(hidden, hidden),
            "post_attention_layernorm": norm(),
            "mlp.gate_proj": matrix(inner, hidden),
            "mlp.up_proj": matrix(inner, hidden),
            "mlp.down_proj": matrix(hidden, inner),
        }
        weights |= {f"model.layers.{n}.{part}": weight for part, weight in layer.items()}
    return weights


def _safetensors(weights, dtype):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, weight in weights.items():
        if dtype == "BF16":
            raw = (weight.astype("<f4").view("<u4") >> 16).astype("<u2").tobytes()
        else:
            raw = weight.astype({"F32": "<f4", "F16": "<f2", "I8": "i1"}[dtype]).tobytes()
        offsets = [len(data), len(data) + len(raw)]
        header[f"{name}.weight"] = {"dtype": dtype, "shape": weight.shape, "data_offsets": offsets}
        data += raw
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def _tokenizer():
    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    letters = map(chr, [*visible, *range(256, 512 - len(visible))])
    tokens = [*SPECIAL, *letters, *map("".join, MERGES)]
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": n, "content": text, "special": True, **flags} for n, text in enumerate(SPECIAL)
        ],
        "pre_tokenizer": level,
        "decoder": level,
        "model": {"type": "BPE", "vocab": {t: n for n, t in enumerate(tokens)}, "merges": MERGES},
    }


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """The folder of converted models, empty at first."""
    or_skip(_require_packages)
    monkeypatch.setenv("MOOT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "models"


@pytest.fixture
def make_tiny(tmp_path, cache):
    return lambda **options: TinyCheckpoint(tmp_path / "tiny", **options)


@pytest.fixture
def tiny(make_tiny):
    return make_tiny()


@pytest.fixture(scope="session")
def small():
    model = EmbeddedChatModel(source=SMALL, max_tokens=48)
    or_skip(model.load)
    return model


@pytest.fixture(scope="session")
def small_engine(small):
    return engine_for(small.source)


@pytest.fixture(scope="session")
def embedder():
    or_skip(MiniLMEmbeddings().load)
    return MiniLMEmbeddings()
