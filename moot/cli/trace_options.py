"""What the commands that read recorded episodes share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from moot.cli.common import notice
from moot.cli.judge_option import add_judge
from moot.errors import InputError, Problem
from moot.formats.catalog import open_constitution, open_tools
from moot.rules.constitution import Constitution
from moot.traces.trace import Trace
from moot.workbench.sources import read_traces


def add_arguments(parser: ArgumentParser, how_many: str = "+") -> None:
    parser.add_argument(
        "traces",
        nargs=how_many,
        metavar="TRACES",
        help="saved runs, and files or folders of AgentDojo, tau-bench, OpenAI, Anthropic or "
        "LangChain messages",
    )
    parser.add_argument(
        "--tools", metavar="SOURCE", help="a domain, an OpenAPI document or a list of tools"
    )
    parser.add_argument("--all", action="store_true", help="list every episode, not the first 20")
    add_judge(parser)


class Reading:
    """The traces that can be read. The rest are named as they are met."""

    def __init__(self, arguments: Namespace) -> None:
        self.owner = arguments.tools
        self.tools = open_tools(arguments.tools) if arguments.tools else {}
        self.unreadable: list[dict[str, object]] = []
        self._names: set[str] = set()
        self._found = read_traces(arguments.traces)

    def constitution(self, name: str) -> Constitution:
        constitution = open_constitution(name)
        if self.owner and (problems := constitution.unknown_tools(self.tools, self.owner)):
            raise InputError(*problems)
        return constitution

    def __iter__(self) -> Iterator[Trace]:
        for found in self._found:
            if isinstance(found, Problem):
                notice(f"Unreadable: {found}")
                self.unreadable.append(
                    {"source": found.file, "line": found.line, "message": found.message}
                )
            else:
                self._names.update(found.tools, (step.tool for step in found.trajectory.steps))
                yield found

    def warnings(self, constitution: Constitution) -> list[Problem]:
        """A tool that no trace has may be rare. If it is misspelt, its regulation never fires."""
        if self.owner or not self._names:
            return []
        problems = constitution.unknown_tools(self._names, "this set of traces")
        for problem in problems:
            notice(f"Warning: {problem}")
        return problems
