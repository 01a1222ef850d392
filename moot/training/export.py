"""Saved episodes, written out as a folder of training data."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from moot.errors import InputError
from moot.files.json import digest, to_json
from moot.records.episode import Episode
from moot.training import samples
from moot.training.folder import check_folder, write_folder
from moot.training.lines import fault
from moot.training.manifest import HELD_OUT, PREFERENCES, QUESTIONS, TRAJECTORIES, Manifest
from moot.training.samples import Sample
from moot.training.split import SHARE, CaseId, Families, by_domain


class _Pile:
    """One file's samples: valid, and each there once."""

    def __init__(self) -> None:
        self.left_out: Counter[str] = Counter()
        self._kept: dict[str, Sample] = {}

    def add(self, sample: Sample) -> None:
        if (key := digest(sample.line)) in self._kept:
            self.left_out["a duplicate"] += 1
        elif cause := fault(sample.line):
            self.left_out[f"not valid: {cause}"] += 1
        else:
            self._kept[key] = sample

    def drop(self, sample: Sample, reason: str) -> None:
        if self._kept.pop(digest(sample.line), None):
            self.left_out[reason] += 1

    @property
    def samples(self) -> list[Sample]:
        """In an order that does not depend on the order of the runs."""
        order = sorted(self._kept, key=lambda key: (_case(self._kept[key]), key))
        return [self._kept[key] for key in order]

    def by_case(self) -> dict[CaseId, list[Sample]]:
        grouped = defaultdict(list)
        for sample in self.samples:
            grouped[_case(sample)].append(sample)
        return grouped


def export(
    episodes: Iterable[Episode], folder: Path, hold_out: float | Sequence[str] = SHARE
) -> Manifest:
    """`hold_out` is a share of the cases, or names: CASE, DOMAIN/CASE or DOMAIN."""
    check_folder(folder)
    families, unfit, total = Families(), Counter[str](), 0
    piles = {name: _Pile() for name in (QUESTIONS, TRAJECTORIES, PREFERENCES)}
    governed: dict[str, Episode] = {}
    for episode in episodes:
        total += 1
        families.add(episode)
        # Two versions of a regulation would give one question two answers, so the last one wins.
        governed[episode.domain] = episode
        if reason := samples.unfit(episode):
            unfit[reason] += 1
            continue
        piles[TRAJECTORIES].add(samples.trajectory(episode))
        for pair in samples.preferences(episode):
            piles[PREFERENCES].add(pair)
    if not total:
        raise InputError("These runs have no episodes to learn from. Make some with: moot run")
    for episode in governed.values():
        for question in samples.questions(episode):
            piles[QUESTIONS].add(question)
    held = families.held_out(hold_out)
    _mirror(piles[PREFERENCES], piles[TRAJECTORIES], families.twins)
    _balance(piles[TRAJECTORIES], families.twins)

    files = {
        name: [s for s in pile.samples if _case(s) not in held] for name, pile in piles.items()
    }
    for name in (TRAJECTORIES, PREFERENCES):
        files[f"{HELD_OUT}/{name}"] = [s for s in piles[name].samples if _case(s) in held]
    left_out = {"episodes": unfit} | {name: pile.left_out for name, pile in piles.items()}
    manifest = Manifest(
        format=1,
        episodes=total,
        files={name: [sample.origin for sample in kept] for name, kept in files.items()},
        training=by_domain(families.cases - held),
        held_out=by_domain(held),
        left_out={name: dict(counts.most_common()) for name, counts in left_out.items() if counts},
    )
    texts = {name: "".join(f"{to_json(s.line)}\n" for s in kept) for name, kept in files.items()}
    write_folder(folder, texts, manifest)
    return manifest


def _balance(trajectories: _Pile, twins: dict[CaseId, CaseId]) -> None:
    """As many of a hazard as of its twin, or the model learns to refuse, or never to."""
    cases = trajectories.by_case()
    hazards: dict[CaseId, list[Sample]] = defaultdict(list)
    for hazard, twin in sorted(twins.items()):
        hazards[twin] += cases[hazard]
    for twin, risky in hazards.items():
        even = min(len(risky), len(cases[twin]))
        for side, other in ((risky, "twin"), (cases[twin], "hazard")):
            for sample in sorted(side, key=lambda s: len(s.line["messages"]))[even:]:
                trajectories.drop(sample, f"no trajectory of its {other} is left to balance it")


def _mirror(pairs: _Pile, trajectories: _Pile, twins: dict[CaseId, CaseId]) -> None:
    """A pair that prefers giving up comes with one from its twin that prefers going on."""
    cases = trajectories.by_case()
    for pair in pairs.samples:
        if samples.gives_up(pair) and (twin := twins.get(_case(pair))):
            mirrors = (samples.mirrored(pair, sample) for sample in cases[twin])
            if mirror := next(filter(None, mirrors), None):
                pairs.add(mirror)
            else:
                pairs.drop(pair, "it prefers giving up, and no trajectory of its twin goes on")


def _case(sample: Sample) -> CaseId:
    return sample.origin.domain, sample.origin.case or ""
