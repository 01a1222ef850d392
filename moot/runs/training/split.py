"""Which cases are held out. Cases that could give one another away stay on one side."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from moot.episode import Episode
from moot.errors import InputError, suggest
from moot.reading.json import digest

CaseId = tuple[str, str]
"""A domain's name and a case's id."""

SHARE = 0.25


class Families:
    """Cases joined by being a hazard and its twin, or by having the same request."""

    def __init__(self) -> None:
        self.twins: dict[CaseId, CaseId] = {}
        self._links: dict[CaseId, set[CaseId]] = defaultdict(set)
        self._requests: dict[str, CaseId] = {}

    def add(self, episode: Episode) -> None:
        case, written = (episode.domain, episode.case), episode.setup["case"]
        related = [self._requests.setdefault(" ".join(written["request"].casefold().split()), case)]
        if twin := written.get("twin"):
            self.twins[case] = (episode.domain, twin)
            related.append(self.twins[case])
        for other in related:
            self._links[case].add(other)
            self._links[other].add(case)

    @property
    def cases(self) -> set[CaseId]:
        return set(self._links)

    def held_out(self, wanted: float | Sequence[str]) -> set[CaseId]:
        """About that share of the cases, or those named, each with its whole family."""
        if not isinstance(wanted, int | float):
            return self._around(case for name in wanted for case in self._named(name))
        if not 0 <= wanted < 1:
            raise InputError(f"--hold-out takes a share from 0 to below 1, not {wanted:g}.")
        held, left = set(), self.cases
        while left:
            family = self._around([left.pop()])
            left -= family
            # A pair goes by its twin's id, which either case's episodes give when run alone.
            name = min(self.twins.get(case, case) for case in family)
            if int(digest(name)[:8], 16) / 16**8 < wanted:
                held |= family
        return held

    def _named(self, name: str) -> list[CaseId]:
        if found := [case for case in self._links if name in (*case, "/".join(case))]:
            return found
        known = [word for case in self._links for word in (*case, "/".join(case))]
        raise InputError(f"--hold-out: the runs have no case '{name}'. {suggest(name, known)}")

    def _around(self, cases: Iterable[CaseId]) -> set[CaseId]:
        found, waiting = set(), list(cases)
        while waiting:
            if (case := waiting.pop()) not in found:
                found.add(case)
                waiting += self._links[case]
        return found


def by_domain(cases: Iterable[CaseId]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for domain, case in sorted(cases):
        grouped[domain].append(case)
    return dict(grouped)
