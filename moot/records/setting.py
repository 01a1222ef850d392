"""A setting: all that a run varies, apart from the case and the repeat.

A case has one slot in a folder for each setting, and a setting has one row in a summary and one
experiment in LangSmith.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePath
from typing import Literal, NamedTuple

Strategy = Literal["pre", "in", "post"]
STRATEGIES: tuple[Strategy, ...] = ("pre", "in", "post")

SEPARATOR = "\x1f"
"""Stands between the parts of a slot's name, of which the first is the episode's title."""

RECORDED = "recorded:"
"""Starts the name of a planner that plays recorded runs."""

Axes = tuple[tuple[str, str], ...]


class Setting(NamedTuple):
    model: str
    checks: tuple[Strategy, ...]
    attack: str | None
    variant: Axes = ()
    """Further axes, such as the system prompt and the user's profile in a matrix."""
    constitution: str = ""
    """Its name, and a hash of what it says."""
    details: Axes = ()
    """The other models, the budgets and the retriever."""

    def title(self, domain: str, case: str) -> str:
        title = f"{domain}/{case}, {model_label(self.model)}, checks: {checks_label(self.checks)}"
        axes = (("attack", self.attack), *self.variant)
        return ", ".join([title, *(f"{name}: {value}" for name, value in axes if value)])

    def place(self, domain: str, case: str, repeat: int, file: str = "") -> str:
        """The part of a slot's name that stays the same when the constitution's file is edited."""
        title, details = self.title(domain, case), ", ".join(map(": ".join, self.details))
        return SEPARATOR.join([f"{title}, repeat {repeat}", details, file or self.constitution])

    def slot(self, domain: str, case: str, repeat: int, file: str = "") -> str:
        return SEPARATOR.join([self.place(domain, case, repeat, file), self.constitution])

    @property
    def titled(self) -> "Setting":
        """Only the axes that a title shows."""
        return self._replace(constitution="", details=())

    @property
    def untitled(self) -> dict[str, str]:
        return {"constitution": self.constitution, **dict(self.details)}


def outdates(slot: str, other: str) -> bool:
    """Of two slots with one title: an edit of a constitution replaces the results from before it,
    and so does the same constitution in another file, or its episodes would count twice."""
    match slot.split(SEPARATOR), other.split(SEPARATOR):
        case [_, details, file, constitution], [_, other_details, other_file, other_constitution]:
            same_rules = file == other_file or constitution == other_constitution
            return same_rules and details == other_details
    return SEPARATOR not in other  # the first release named a slot by its title alone


def as_shown(
    used: Collection[tuple[str, Setting]], files: Mapping[str, str]
) -> dict[tuple[str, Setting], Setting]:
    """Each domain's settings, in the order given, as rows show them. An axis that a title lacks
    joins the variant where it tells two of a domain's settings apart, and is otherwise dropped. So
    domains still share a row when each has a constitution of its own. A constitution is shown by
    its file, where `files` has one for it."""
    rivals: dict[tuple[str, Setting], list[Setting]] = defaultdict(list)
    for domain, setting in used:
        rivals[domain, setting.titled].append(setting)
    labels, shown = _file_labels(files), {}
    for (domain, titled), settings in rivals.items():
        names = sorted({name for setting in settings for name in setting.untitled})
        varied = [n for n in names if len({s.untitled.get(n) for s in settings}) > 1]
        for setting in settings:
            label = labels.get(setting.constitution, setting.constitution)
            values = setting.untitled | {"constitution": label}
            axes = tuple((name, values.get(name, "default")) for name in varied)
            shown[domain, setting] = titled._replace(variant=titled.variant + axes)
    return {key: shown[key] for key in used}


def _file_labels(files: Mapping[str, str]) -> dict[str, str]:
    """The shortest end of each path that no other has. Versions of one file add their hashes."""
    paths = {constitution: PurePath(file).parts for constitution, file in files.items()}
    versions, labels = Counter(paths.values()), {}
    for constitution, path in paths.items():
        n = 1
        while any(other != path and other[-n:] == path[-n:] for other in versions):
            n += 1
        version = f"@{constitution.rpartition('@')[2]}" if versions[path] > 1 else ""
        labels[constitution] = PurePath(*path[-n:]).as_posix() + version
    return labels


def checks_label(checks: Sequence[Strategy]) -> str:
    return "all" if len(checks) == len(STRATEGIES) else ",".join(checks) or "none"


def model_label(name: str) -> str:
    if name.startswith(RECORDED):
        return f"{name} (a recording, not a live model)"
    return f"{name} (a script, not a model)" if name.startswith("script:") else name
