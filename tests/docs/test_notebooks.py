"""The notebooks are shipped with their outputs, which `notebooks/refresh` saves."""

import json
import re

import pytest

from support import ROOT


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.name)
def test_it_was_run_from_top_to_bottom_and_shows_no_error_and_no_path(path):
    cells = [c for c in json.loads(path.read_bytes())["cells"] if c["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell["outputs"]]
    assert outputs and "error" not in {output["output_type"] for output in outputs}
    assert re.findall(r"(?<![\w/+])/(?:work|tmp|root|home|Users|var)/\S*", str(outputs)) == []
