"""`require` and `needs`."""

from moot.errors import suggest
from moot.files.yaml import Place
from moot.rules.check import Check
from moot.rules.clauses import Clause, Miss
from moot.rules.explain import Explainer
from moot.rules.kinds import CelError
from moot.rules.scope import Names, Scope


class Require(Clause):
    def __init__(self, place: Place, check: Check, when: Check | None) -> None:
        self.place, self.checks, self._when = place, (check,), when

    def test(self, scope: Scope, *, explain: bool) -> Miss | None:
        if holds(self.checks[0], scope):
            return None
        if not explain:
            return Miss("")
        if self.checks[0].expression.tree.kind == "const":
            return Miss(self._why_outright(scope))
        explainer = Explainer(self.checks[0], scope)
        return Miss(explainer.why_false(), explainer.steps)

    def _why_outright(self, scope: Scope) -> str:
        """`require: "false"` has no values to show, so its reason is the regulation's `when`."""
        if not self._when:
            return "the regulation fires on every call that it covers"
        return f"the regulation fires whenever {Explainer(self._when, scope).with_values()}"


class Needs(Clause):
    def __init__(self, place: Place, names: Names, fact: str) -> None:
        if fact not in (facts := names.vocabulary.facts):
            raise CelError(f"'{fact}' is not a fact. {suggest(fact, facts)}")
        self.place, self.fact, self.footprint = place, fact, f"[{fact}]"

    def test(self, scope: Scope, *, explain: bool) -> Miss | None:
        scope.read(self.fact)
        return None


def holds(check: Check, scope: Scope) -> bool:
    """An error names the field that was null or absent."""
    try:
        return scope.holds(check)
    except CelError as error:
        if type(error) is CelError and (field := Explainer(check, scope).why_broken()):
            raise CelError(f"{field}: {error}") from None
        raise
