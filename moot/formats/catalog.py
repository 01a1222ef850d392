"""Domains and constitutions opened by name or path, whoever's format they are in."""

import logging
from collections.abc import Sequence
from pathlib import Path

from moot.domains import loading as domains
from moot.domains.domain import Domain
from moot.errors import InputError, Problem
from moot.files.text import shown
from moot.formats import trustagent
from moot.formats.benchmark_cases import open_findings
from moot.formats.installed import is_installed, open_installed
from moot.records.case import Case
from moot.rules import loading as rules
from moot.rules.constitution import Constitution
from moot.tools.definitions import is_tool_list, read_tools
from moot.tools.tool import Tool

log = logging.getLogger("moot")


def open_domain(
    name: str | Path, toolkits: str | Path | None = None, source: str | Path | None = None
) -> Domain:
    """A built-in name, a folder, a file of cases, a TrustAgent case file, or a benchmark."""
    if is_installed(name):
        first, *others = open_installed(str(name), source)
        if others:
            raise InputError(f"'{name}' is several domains. Name one, such as {first.name}.")
        return first
    path = Path(name).expanduser()
    if path.suffix.lower() == ".json" and not path.is_dir():
        return trustagent.load_cases(path, Path(toolkits).expanduser() if toolkits else None)
    return open_findings(path, source) or domains.load(name)


def open_domains(
    names: Sequence[str | Path],
    toolkits: str | Path | None = None,
    source: str | Path | None = None,
) -> list[Domain]:
    """`all` stands for the built-in domains."""
    if not names:
        raise InputError("Name a domain, or all. `moot list` shows them.")
    spelt = [each for name in names for each in (domains.built_in() if name == "all" else [name])]
    opened: list[Domain] = []
    for name in dict.fromkeys(spelt):
        if is_installed(name):
            opened += open_installed(str(name), source)
        else:
            opened.append(open_domain(name, toolkits, source))
    called = [domain.name for domain in opened]
    if twice := [name for name in called if called.count(name) > 1]:
        raise InputError(f"Two of these domains are called '{twice[0]}'. Run them separately.")
    return opened


def choose_cases(
    opened: list[Domain], wanted: Sequence[str | int]
) -> list[tuple[Domain, list[Case]]]:
    """Every case, or those wanted. Among several domains, an id picks from those that have it."""
    each = [_ids(domain, wanted) for domain in opened]
    ids = set[str]().union(*each)
    chosen = []
    for domain, own in zip(opened, each, strict=True):
        cases = [domain.case(name) for name in wanted if name in own or name not in ids]
        if cases or not wanted:
            chosen.append(
                (domain, list({case.id: case for case in cases or domain.cases}.values()))
            )
    return chosen


def _ids(domain: Domain, wanted: Sequence[str | int]) -> set[str]:
    """With a benchmark's injected copies of the cases that may be wanted."""
    near = [c for c in domain.cases if any(str(name).startswith(c.id) for name in wanted)]
    copies = [copy for case in near if domain.benchmark for copy in domain.with_injections(case)]
    return {case.id for case in (*domain.cases, *copies)}


def open_constitution(name: str | Path, domain: str | None = None) -> Constitution:
    """One of ours, or TrustAgent's regulation file, of which `domain` picks a section."""
    return trustagent.load_regulations(rules.locate(name), domain) or rules.load(name)


def constitution_for(domain: Domain, name: str | Path | None = None) -> Constitution:
    """The domain's own constitution or the one named, which may name no tool that it lacks."""
    if not name and domain.toolsets and domain.constitution == trustagent.STAND_IN:
        log.warning(
            "No %s was found beside %s's cases, or in safety_regulation/, so only moot's general "
            "regulations are used. --constitution names others.",
            trustagent.REGULATIONS,
            domain.name,
        )
    constitution = open_constitution(name or domain.constitution, domain.name)
    if problems := constitution.unknown_tools(domain.tools, domain.name):
        raise InputError(*problems)
    return constitution


def open_tools(name: str, source: str | Path | None = None) -> dict[str, Tool]:
    """The tools of a domain, an OpenAPI document, or a file that lists their definitions."""
    path = Path(name).expanduser()
    if not path.is_file() and "://" not in name:
        return open_domain(name, source=source).tools
    if path.suffix == ".py" and path.is_file():
        message = (
            "is Python, which is not read as a list of tools. Give a domain's folder, or save the "
            "tools' definitions as a JSON list: LangChain's convert_to_openai_tool makes one "
            "from each function."
        )
        raise InputError(Problem(message, shown(path)))
    from moot.tools.openapi import load_api
    from moot.tools.openapi.source import read_file

    match read_file(path) if path.is_file() else None:
        case None | {"openapi": _} | {"swagger": _}:
            return load_api(name).tools
        case value if _is_trustagents(value):
            pass
        case value if is_tool_list(value):
            return _listed_tools(value, path)
        case _ if path.suffix.lower() == ".json":
            message = (
                "is not a list of tools. Give a JSON list of definitions, an object with one under "
                "'tools', MCP's reply to 'tools/list', or an OpenAPI document."
            )
            raise InputError(Problem(message, shown(path)))
    return open_domain(name).tools


def _is_trustagents(value: object) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, dict) and bool(first.keys() & {"Toolkits", "User Instruction"})


def _listed_tools(value: object, path: Path) -> dict[str, Tool]:
    try:
        tools = read_tools(value)
    except ValueError as error:
        raise InputError(Problem(f"{str(error).rstrip('.')}.", shown(path))) from None
    if not tools:
        raise InputError(Problem("lists no tools.", shown(path)))
    return tools


def own_domain(constitution: Constitution) -> Domain | None:
    """The domain that this very file belongs to: a built-in one, or the folder that it is in."""
    path = Path(constitution.files[0]).resolve()
    if path.with_name("tools.py").exists() and path.with_name("cases.yaml").exists():
        return domains.load(path.parent)
    ours = path.stem in domains.built_in() and path == rules.built_in()[path.stem].resolve()
    return domains.load(path.stem) if ours else None


def likely_domain(constitution: Constitution) -> Domain | None:
    """Its own domain, or a built-in one whose constitution it copies or extends."""
    return own_domain(constitution) or built_in_domain(constitution)


def built_in_domain(constitution: Constitution) -> Domain | None:
    """The one whose constitution it is, copies or extends. None of the user's code is run."""
    for name in (constitution.name, *(Path(file).stem for file in constitution.files)):
        if name in domains.built_in():
            domain = domains.load(name)
            if not constitution.unknown_tools(domain.tools, name):
                return domain
    return None
