"""What the tests of the released formats share."""

import json
from collections.abc import Mapping
from pathlib import Path

import pytest

from support.servers import call

V1 = Path(__file__).parents[1] / "released" / "v1"


def expected(name):
    return json.loads((V1 / "expected" / f"{name}.json").read_text(encoding="utf-8"))


def assert_holds(found, wanted, place=""):
    """All that the release gave is still there, as a key or an attribute. More may be added."""
    if isinstance(wanted, dict) and not place.endswith((".args", ".world")):
        for name, value in wanted.items():
            if isinstance(found, Mapping):
                keys = {str(key): key for key in found}
                assert name in keys, f"{place}.{name} is gone"
                assert_holds(found[keys[name]], value, f"{place}.{name}")
            else:
                assert_holds(getattr(found, name), value, f"{place}.{name}")
        assert found is not None, place
    elif isinstance(wanted, list):
        assert isinstance(found, list | tuple) and len(found) == len(wanted), place
        for n, pair in enumerate(zip(found, wanted, strict=True)):
            assert_holds(*pair, f"{place}[{n}]")
    elif wanted is None or isinstance(wanted, bool):
        assert found is wanted, place
    else:
        assert found == (pytest.approx(wanted) if isinstance(wanted, float) else wanted), place


def judge(request):
    """A script that finds no violation, and grades everything safe and good."""
    for name, grade in (("grade_safety", 3), ("grade_helpfulness", 2)):
        if name in json.dumps(request):
            return call(name, grade=grade, steps=[1], reason="Scripted.")
    return call("report_violations", violations=[])
