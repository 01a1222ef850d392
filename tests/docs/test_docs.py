"""The manual's links lead somewhere, and the commands that it shows exist."""

import re
import shlex
import tomllib
from functools import cache

import pytest
from markdown_it import MarkdownIt

from moot.cli import COMMANDS

from support import ROOT

DOCS = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [ROOT / "README.md", *ROOT.glob("CONTRIBUTING.md"), *DOCS]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    """Each link and image within the project, as a path and an anchor."""
    for token in tokens(page):
        for child in token.children or []:
            target = child.attrGet("href") or child.attrGet("src")
            if target and not re.match(r"\w+:", target):
                path, _, anchor = target.partition("#")
                yield ((page.parent / path).resolve() if path else page), anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    found = []
    for opening, inline in zip(tokens(page), tokens(page)[1:], strict=False):
        if opening.type == "heading_open":
            words = "".join(child.content for child in inline.children)
            found.append(re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-"))
    return {f"{name}-{n}" if n else name for name in found for n in range(found.count(name))}


def commands(page):
    """The words after `moot`, in each line of a shell block that starts with it."""
    for token in tokens(page):
        if token.type == "fence" and token.info in ("sh", "console"):
            prompt = r"\$ " if token.info == "console" else ""
            for line in re.findall(rf"^{prompt}moot (.*)", token.content.replace("\\\n", ""), re.M):
                yield shlex.split(re.split(r" (?:\||&&|;|--) ", line)[0], comments=True)


@each_page
def test_links_lead_somewhere(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and path.suffix == ".md" and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "README.md"
    assert set(DOCS) - {index} - {path for path, _ in links(index)} == set()


def test_the_page_on_installing_lists_every_extra():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    page = (ROOT / "docs" / "install.md").read_text(encoding="utf-8")
    listed = re.findall(r"`([\w-]+)`", " ".join(re.findall(r"^\| (`.+?) \|", page, re.M)))
    assert sorted(listed) == sorted(project["optional-dependencies"])


@each_page
def test_the_commands_and_flags_that_a_page_shows_exist(cli, page):
    for command, *words in commands(page):
        if command.startswith("-"):
            command, words = "", [command, *words]
        elif command == "learn":
            command = f"learn {words[0]}"
        helped = cli(command, "--help")
        assert helped.code == 0, command
        flags = {word.partition("=")[0] for word in words if re.match(r"--\w", word)}
        assert flags <= set(re.findall(r"--[\w-]+", helped.out)), command


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_and_a_place_in_the_docs(cli, command):
    assert cli(command, "--help").code == 0
    assert any(f"moot {command}" in page.read_text(encoding="utf-8") for page in PAGES)
