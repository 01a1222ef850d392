import pytest

pytest.importorskip("mcp", reason="the proxy needs the mcp extra")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(params=["legacy", "auto"])
def mode(request):
    """A client that shakes hands, and one that speaks protocol 2026-07-28."""
    return request.param


@pytest.fixture
def rules(tmp_path):
    """Writes these regulations, each a line of YAML, to the test's one constitution."""

    def write(*regulations):
        lines = [f"  - {{id: r{n}, text: Rule {n}., {r}}}" for n, r in enumerate(regulations, 1)]
        path = tmp_path / "rules.yaml"
        path.write_text("\n".join(["name: shop", "regulations:", *lines]))
        return path

    return write
