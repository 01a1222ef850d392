import sys

import numpy as np
import pytest

from moot.errors import InputError
from moot.models.embedded import embeddings, hub


@pytest.mark.slow
def test_a_paraphrase_is_nearer_than_an_unrelated_sentence(embedder):
    query = embedder.embed_query("Never give a patient expired medicine.")
    texts = ["Out-of-date drugs must not be administered.", "The train leaves at noon."]
    paraphrase, unrelated = np.array(embedder.embed_documents(texts)) @ query
    assert paraphrase > unrelated + 0.3


@pytest.mark.slow
def test_a_vector_is_a_unit_long_and_does_not_depend_on_its_batch(embedder):
    texts = ["word " * 600, "", "a\ud800", *(f"rule {n}" for n in range(35)), ""]
    vectors = np.array(embedder.embed_documents(texts))
    assert vectors.shape == (len(texts), 384)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(vectors, [embedder.embed_query(text) for text in texts], atol=1e-4)
    assert embedder.embed_documents([]) == []


def test_a_damaged_download_names_the_folder_to_delete(cache, tmp_path, monkeypatch):
    file = tmp_path / "snapshots" / "commit" / "tokenizer.json"
    file.parent.mkdir(parents=True)
    file.write_text("{")
    monkeypatch.setattr(hub, "fetch", lambda repo, names: [file, file])
    monkeypatch.setattr(embeddings, "_load", embeddings._load.__wrapped__)
    with pytest.raises(InputError, match="Delete this folder") as caught:
        embeddings.MiniLMEmbeddings().load()
    assert str(caught.value).startswith(f"{tmp_path}:")


def test_without_onnxruntime_the_local_models_say_what_to_use(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    done = cli("run medicine --case expired-melatonin --model local:test/tiny")
    assert done.code == 2 and "without onnxruntime" in done.err and "openai:NAME" in done.err
    with pytest.raises(InputError, match=r"without onnxruntime.*bm25"):
        embeddings._load.__wrapped__()
    assert cli("run medicine --case expired-melatonin --model script:safe").code == 0
