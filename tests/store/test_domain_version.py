"""How a run names the version of a domain."""

import pytest

from moot.store.provenance import DomainVersion


@pytest.mark.parametrize(
    ("code", "packages", "text"),
    [
        ("3fa9c1", {}, "code 3fa9c1"),
        ("", {"bench": "1.2"}, "bench 1.2"),
        ("bench 1.2, v1, adapter 2", {"bench": "1.2"}, "code bench 1.2, v1, adapter 2"),
        ("bench 1.25", {"bench": "1.2"}, "code bench 1.25, bench 1.2"),
    ],
)
def test_each_version_is_named_once(code, packages, text):
    assert DomainVersion(name="bench:a", code=code, packages=packages).text == text
