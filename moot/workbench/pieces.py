"""The CEL and the names that a regulation is made of, each with the key that it was written at."""

from collections.abc import Iterator

from moot.files.yaml import Place
from moot.rules.check import Check
from moot.rules.clauses.limit import Limited
from moot.rules.clauses.provenance import From, Origin
from moot.rules.clauses.require import Needs
from moot.rules.rule import Rule


def written_checks(rule: Rule) -> list[tuple[Place, Check]]:
    """All the CEL about the proposed call, without the defaults that a limit fills in."""
    found = [(place, check) for place, check in rule.checks if place != ("limit",)]
    for clause in rule.clauses:
        if isinstance(clause, Limited):
            keys = [key for key in ("max", "sum", "per") if getattr(clause.limit, key)]
            found += [(("limit", key), getattr(clause, key)) for key in keys]
    return found


def origins(rule: Rule) -> Iterator[tuple[Place, Origin]]:
    for clause in rule.clauses:
        if isinstance(clause, From):
            yield from (((*clause.place, n), origin) for n, origin in enumerate(clause.origins))


def with_definitions(rule: Rule, *checks: Check) -> list[Check]:
    """These, and each definition that they rest on."""
    names = rule.names
    used = names.used_by({name for check in checks for name in check.reads.variables})
    return [*checks, *(names.defined(name) for name in used if name in names.vocabulary.define)]


def names_used(rule: Rule) -> list[str]:
    """Each variable, definition and fact that any part of it rests on."""
    checks = [check for _, check in rule.checks] + [o.when for _, o in origins(rule) if o.when]
    needed = {clause.fact for clause in rule.clauses if isinstance(clause, Needs)}
    return rule.names.used_by(needed.union(*(check.reads.variables for check in checks)))
