import pytest

from moot.models.embedded.embeddings import MiniLMEmbeddings

from support import write
from support.matrix import GOOD, TEAS, bag_of_words, configs
from support.servers import Raw


@pytest.fixture
def embedded(monkeypatch):
    """The texts given to a quick stand-in for the local embedder."""
    texts = []

    def embed(self, batch):
        texts.extend(batch)
        return list(map(bag_of_words, batch))

    monkeypatch.setattr(MiniLMEmbeddings, "load", lambda self: None)
    monkeypatch.setattr(MiniLMEmbeddings, "embed_documents", embed)
    return texts


@pytest.fixture
def sheets(isolated):
    write(
        "p.csv",
        """
        Prompt ID,Prompt,Instruction,Response
        pick,Pick for: __USERDATA__,Use __FILENAME__. Answer as __RFORMAT__,"[{source_id, why}]"
        greet,Say hello.,,
        """,
    )
    write("u.csv", "Question,Ana,Ben\nDrink?,green tea,black coffee __FILENAME__\n")
    write("teas.csv", TEAS)
    configs("openai:m,Completion,teas.csv")


@pytest.fixture
def plain(server):
    """A compatible server that offers only chat completions."""
    for path in ("responses", "files", "vector_stores", "embeddings"):
        server.routes[f"/v1/{path}"] = lambda *_: Raw(404, {"error": "not found"})
    server.play(GOOD)
    return server
