"""The docs' commands do what the docs say."""

import re
import shlex
from pathlib import Path

import pytest

from moot.cli import COMMANDS

from support import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("CONTRIBUTING.md"), *sorted(ROOT.glob("docs/*.md"))]


def test_the_walk_through(cli):
    """A YAML block that starts with a file's name is saved. In a console block, each command is
    run, and each line under it must be in its output."""
    text, ran = (ROOT / "docs" / "walk-through.md").read_text(encoding="utf-8"), 0
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.S):
        if language == "yaml":
            Path(block.split()[1]).write_text(block, encoding="utf-8")
        for entry in block.split("$ moot ")[1:]:
            command, *expected = entry.splitlines()
            done = cli("", *shlex.split(command))
            printed = " ".join((done.out + done.err).split())
            for line in expected:
                assert line == "..." or " ".join(line.split()) in printed, (command, done)
            ran += 1
    assert ran >= 8


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_and_a_place_in_the_docs(cli, command):
    assert cli(command, "--help").code == 0
    assert any(f"moot {command}" in page.read_text(encoding="utf-8") for page in PAGES)
