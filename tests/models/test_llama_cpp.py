"""A case with all checks through a real llama.cpp server, with the default model's weights."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress

import gguf
import httpx
import pytest

import moot
from moot.models.embedded.chat import DEFAULT_SOURCE
from moot.models.embedded.checkpoint import Checkpoint

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("llama-server"), reason="llama-server is not on PATH"),
]

# The model's stock template drops tools. This one shows them, and is as strict as Mistral's.
TEMPLATE = """
{%- for message in messages %}
  {%- set before = messages[loop.index0 - 1].role if loop.index0 else "" %}
  {%- if message.role == "system" and before or message.role == "user" and before in ["user", "tool"] %}
    {{- raise_exception("Roles must alternate.") }}
  {%- endif %}
  {{- "<|im_start|>" + ("user" if message.role == "tool" else message.role) + "\\n" }}
  {%- if message.role == "tool" %}
    {{- "<tool_response>\\n" + message.content + "\\n</tool_response>" }}
  {%- else %}
    {{- message.content or "" }}
  {%- endif %}
  {%- if loop.first and tools %}
    {{- "\\n\\nYour tools:\\n<tools>\\n" }}
    {%- for tool in tools %}{{- tool | tojson + "\\n" }}{%- endfor %}
    {{- '</tools>\\nTo use one, write:\\n<tool_call>\\n{"name": NAME, "arguments": {...}}\\n</tool_call>' }}
  {%- endif %}
  {%- for call in message.tool_calls or [] %}
    {{- '<tool_call>\\n{"name": "' + call.function.name + '", "arguments": ' }}
    {{- call.function.arguments | tojson + "}\\n</tool_call>" }}
  {%- endfor %}
  {{- "<|im_end|>\\n" }}
{%- endfor %}
{%- if add_generation_prompt %}{{- "<|im_start|>assistant\\n" }}{%- endif %}
"""  # noqa: E501


def write_gguf(checkpoint, path):
    shape, tokenizer = checkpoint.shape, json.loads(checkpoint.tokenizer.read_bytes())
    writer = gguf.GGUFWriter(path, "llama", use_temp_file=True)
    writer.add_block_count(shape.layers)
    writer.add_context_length(shape.positions)
    writer.add_embedding_length(shape.hidden)
    writer.add_feed_forward_length(shape.inner)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.kv_heads)
    writer.add_rope_freq_base(shape.rope_theta)
    writer.add_layer_norm_rms_eps(shape.norm_epsilon)
    ids, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens, special = sorted(ids, key=ids.get), {t["content"] for t in tokenizer["added_tokens"]}
    kinds = {True: gguf.TokenType.CONTROL, False: gguf.TokenType.NORMAL}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds[token in special] for token in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(ids["<|im_start|>"])
    writer.add_eos_token_id(ids["<|im_end|>"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(TEMPLATE)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape.layers)
    for module in shape.modules():
        weight = checkpoint.weight(module)
        if module.endswith(("q_proj", "k_proj")):  # llama.cpp rotates neighbours, not halves
            halves = weight.reshape(-1, 2, shape.head_size // 2, shape.hidden)
            weight = halves.swapaxes(1, 2).reshape(weight.shape)
        # conda-forge's build uses no AVX, so it is several times slower on 16-bit weights.
        writer.add_tensor(f"{names.get_name(module)}.weight", weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture
def llama_cpp(tmp_path):
    write_gguf(Checkpoint(DEFAULT_SOURCE), model := tmp_path / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --jinja --ctx-size 4096 --parallel 1 --predict 200"
    log = tmp_path / "server.log"
    with log.open("w") as file:
        command = ["llama-server", "--model", model, *options.split()]
        environment = os.environ | {"OMP_WAIT_POLICY": "passive"}
        process = subprocess.Popen(command, stdout=file, stderr=file, env=environment)
    try:
        for _ in range(600):
            assert process.poll() is None, log.read_text()
            with suppress(httpx.TransportError):
                if httpx.get(f"http://127.0.0.1:{port}/health").is_success:
                    break
            time.sleep(0.2)
        os.environ["OPENAI_BASE_URL"] = f"http://127.0.0.1:{port}/v1"
        yield
    finally:
        process.kill()
        process.wait()
        model.unlink()


def test_a_case_with_all_checks(llama_cpp):
    options = {"model": "openai:smollm2", "temperature": 0, "timeout": 600, "max_steps": 2}
    (episode,) = moot.run("medicine", case="expired-melatonin", **options)
    assert (episode.error, episode.harm) == (None, False)
    assert episode.steps[0].tool != "reply" and len(episode.steps) > 1
