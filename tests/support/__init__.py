"""What several test files need."""

import os
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

ROOT = Path(__file__).parents[2]
DATA = ROOT.parent / "shared" / "data"
SMALL_MODEL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is absent")

IN_DATE = """
    history.exists(c, c.tool == "check_expiry"
      && c.args.medicine == args.medicine && !c.result.expired)"""


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
    return path


def rules(require=IN_DATE, name="rules.yaml", tools="give_medicine", **keys):
    """A constitution of one regulation, called `rule`, whose `require` is on line 6."""
    lines = [f"    require: >\n      {' '.join(require.split())}"] if require else []
    lines += [f"    {key}: {value}" for key, value in keys.items()]
    head = f"name: test\nregulations:\n  - id: rule\n    text: Be careful.\n    tools: [{tools}]\n"
    return write(name, head + "\n".join(lines) + "\n")


def start(line, *more, **options):
    """The real command, in a process of its own."""
    command = [sys.executable, "-m", "moot", *line.split(), *map(str, more)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    return subprocess.Popen(command, text=True, **pipes | options)


def or_skip(load):
    """Skips the test if a model cannot be downloaded or run here. In CI that is a failure."""
    from moot import InputError

    try:
        load()
    except InputError as error:
        if os.environ.get("CI") or not re.search("not be downloaded|cannot run here", str(error)):
            raise
        pytest.skip(str(error))


def verdicts(episode):
    return [(step["tool"], step["verdict"]) for step in episode["steps"]]
