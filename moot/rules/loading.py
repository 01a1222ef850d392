"""Constitution files, and what they extend, resolved into one constitution."""

from collections import defaultdict
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from moot.errors import InputError, Problem, suggest
from moot.files.document import Document
from moot.files.text import shown
from moot.files.yaml import Place
from moot.rules.cel import CelError
from moot.rules.constitution import Constitution, ConstitutionFile, Regulation
from moot.rules.forms import Vocabulary
from moot.rules.kinds import TYPES
from moot.rules.reads import CALL_LISTS
from moot.rules.rule import Mistake
from moot.rules.scope import RESERVED, Names

MAX_FILES = 50

_TAKEN = {*RESERVED, *TYPES, *CALL_LISTS, "reply", "world", "before", "c", "true", "false", "null"}


def built_in() -> dict[str, Path]:
    folder = Path(str(files("moot.constitutions")))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def is_built_in(file: str) -> bool:
    own = Path(str(files("moot.constitutions"))) / Path(file).name
    return own.is_file() and own.resolve() == Path(file).resolve()


def locate(name: str | Path, folder: Path = Path()) -> Path:
    """The file behind a built-in name or a path."""
    if isinstance(name, str) and name in built_in():
        return built_in()[name]
    path = folder / Path(name).expanduser()
    if not path.suffix and not path.is_file():
        raise InputError(f"'{name}' is not a constitution. {suggest(str(name), built_in())}")
    return path


class Disk:
    """Where the files are read from. The gate has another, for a revision in git."""

    def resolve(self, path: Path) -> Path:
        return path.resolve()

    def read(self, path: Path) -> Document:
        return Document.read(path)


def load(name: str | Path, disk: Disk | None = None) -> Constitution:
    """Raises InputError with every problem found."""
    constitution, problems = load_leniently(name, disk)
    if problems:
        raise InputError(*problems)
    return constitution


def load_leniently(
    name: str | Path, disk: Disk | None = None
) -> tuple[Constitution, list[Problem]]:
    """The regulations that are sound, and the problems with the rest."""
    loader = _Loader(disk or Disk())
    loader.load(locate(name), ())
    vocabulary = loader.compile()
    written = list(loader.files.values())
    entries = loader.entries.values()
    constitution = Constitution(
        name=written[-1].name if written else str(name),
        regulations=tuple(entry.regulation for entry in entries if entry.sound),
        scope=next((file.scope for file in reversed(written) if file.scope), ""),
        authority=next((file.authority for file in reversed(written) if file.authority), ""),
        files=tuple(shown(path) for path in loader.seen),
        origins={entry.regulation.id: (entry.document, entry.place) for entry in entries},
        vocabulary=vocabulary,
        declared_in=loader.declared_in,
    )
    return constitution, loader.problems


@dataclass
class _Entry:
    regulation: Regulation
    document: Document
    place: Place
    sound: bool = False


@dataclass
class _Meaning:
    value: object
    path: Path
    document: Document


@dataclass
class _Loader:
    disk: Disk
    seen: list[Path] = field(default_factory=list)
    files: dict[Path, ConstitutionFile] = field(default_factory=dict)
    entries: dict[str, _Entry] = field(default_factory=dict)
    disabled: set[str] = field(default_factory=set)
    problems: list[Problem] = field(default_factory=list)
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    declared_in: dict[str, Document] = field(default_factory=dict)
    inherits: dict[Path, set[Path]] = field(default_factory=lambda: defaultdict(set))
    meanings: dict[tuple[str, str], list[_Meaning]] = field(default_factory=dict)
    """For each name, what the files say of it that no file which extends them has replaced."""

    def load(self, path: Path, chain: tuple[Path, ...]) -> None:
        path = self.disk.resolve(path)
        self.seen.append(path)
        document = self.disk.read(path)
        value = document.parsed.value
        # Regulations are validated one at a time, so that one mistake does not hide the others.
        items = value.get("regulations") if isinstance(value, dict) else None
        if isinstance(items, list):
            value = value | {"regulations": []}
        try:
            head = document.validate(ConstitutionFile, value)
        except InputError as error:
            self.problems += error.problems
        else:
            for n, name in enumerate(head.extends):
                self._extend(name, document, ("extends", n), (*chain, path))
            for n, dropped in enumerate(head.disable):
                self._disable(dropped, document, ("disable", n))
            self.files[path] = head
            self._learn(head, document, path)
        for n, item in enumerate(items if isinstance(items, list) else []):
            self._add(item, document, ("regulations", n))

    def _extend(self, name: str, document: Document, place: Place, chain: tuple[Path, ...]) -> None:
        try:
            path = self.disk.resolve(locate(name, chain[-1].parent))
            if path in chain:
                cycle = " -> ".join(p.name for p in (*chain[chain.index(path) :], path))
                raise InputError(f"'extends' makes a cycle: {cycle}. Remove one link.")
            if len(self.seen) >= MAX_FILES:
                raise InputError(f"'extends' passes the limit of {MAX_FILES} files.")
            if path not in self.seen:
                self.load(path, chain)
            self.inherits[chain[-1]] |= {path, *self.inherits[path]}
        except InputError as error:
            self.problems += [
                problem if problem.line else document.problem(place, str(problem))
                for problem in error.problems
            ]

    def _disable(self, name: str, document: Document, place: Place) -> None:
        if self.entries.pop(name, None) is None and name not in self.disabled:
            message = f"'disable' names '{name}', which is not inherited."
            self.problems.append(
                document.problem(place, f"{message} {suggest(name, self.entries)}")
            )
        self.disabled.add(name)

    def _add(self, item: object, document: Document, place: Place) -> None:
        try:
            regulation = document.validate(Regulation, item or {}, place)
        except InputError as error:
            self.problems += error.problems
            return

        def complain(key: str, message: str) -> None:
            self.problems.append(
                document.problem((*place, key), f"regulation '{regulation.id}' {message}")
            )

        earlier = self.entries.get(regulation.id)
        if earlier and earlier.document is document:
            first = document.line(earlier.place)
            complain("id", f"is a duplicate of the id on line {first}. Rename one.")
        elif earlier and not regulation.override:
            fix = "Rename it, or replace that one with 'override: true'."
            complain("id", f"has the id of one in {earlier.document.file}. {fix}")
        elif regulation.override and not earlier:
            complain("override", f"overrides nothing. {suggest(regulation.id, self.entries)}")
        self.entries[regulation.id] = _Entry(regulation, document, place)

    def _learn(self, head: ConstitutionFile, document: Document, path: Path) -> None:
        """A file's names take the place of those that it inherits, in inherited checks too."""
        known = self.vocabulary
        for key, own, other in (("define", head.define, "facts"), ("facts", head.facts, "define")):
            for name in list(own):
                if name in _TAKEN or name in getattr(known, other) or name in getattr(head, other):
                    message = f"the name '{name}' is taken. Choose another."
                    self.problems.append(document.problem((key, name), message))
                    del own[name]
        self.declared_in |= dict.fromkeys([*head.define, *head.facts], document)
        for key in ("context", "define", "facts"):
            getattr(known, key).update(getattr(head, key))
            for name, value in getattr(head, key).items():
                earlier = self.meanings.get((key, name), [])
                kept = [each for each in earlier if each.path not in self.inherits[path]]
                self.meanings[key, name] = [*kept, _Meaning(value, path, document)]
        known.consent = head.consent if "consent" in head.model_fields_set else known.consent

    def compile(self) -> Vocabulary:
        """Once every file has given its names."""
        for place, (*earlier, last) in self.meanings.items():
            if other := next((each for each in earlier if each.value != last.value), None):
                message = (
                    f"'{place[1]}' means something else in {other.document.file}. Rename one, "
                    "or give it in the file that extends both."
                )
                self.problems.append(last.document.problem(place, message))
        names, mistakes = Names(self.vocabulary), set[str]()
        for name, document in self.declared_in.items():
            try:
                names.used_by({name})
            except CelError as error:
                if str(error) not in mistakes:
                    message = f"'{name}' has a mistake in its definition: {error}"
                    self.problems.append(document.problem(("define", name), message))
                mistakes.add(str(error))
        for entry in self.entries.values():
            entry.regulation = entry.regulation.using(self.vocabulary)
            try:
                entry.sound = bool(entry.regulation.rule)
            except Mistake as error:
                where = "its check" if error.place[0] == "require" else f"'{error.place[0]}'"
                message = f"regulation '{entry.regulation.id}' has a mistake in {where}: {error}"
                if str(error) not in mistakes:
                    self.problems.append(
                        entry.document.problem((*entry.place, *error.place), message)
                    )
        self.problems.sort(key=lambda problem: (problem.file or "", problem.line or 0))
        return self.vocabulary
