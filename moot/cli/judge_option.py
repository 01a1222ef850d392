"""The --judge of the workbench's commands, whose verdicts are cached."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from moot.records.trajectory import Call
from moot.rules.constitution import Regulation
from moot.rules.history import History
from moot.rules.review import Judge, JudgeError, Violation

VERDICTS = Path(".moot/verdicts.sqlite")


def add_judge(parser: ArgumentParser) -> None:
    help_ = f"reviews prose regulations; its verdicts are cached in {VERDICTS}"
    parser.add_argument("--judge", metavar="MODEL", help=help_)


def judge_from(arguments: Namespace) -> Judge | None:
    if not arguments.judge:
        return None
    from moot.langsmith import tracing
    from moot.models.caller import Caller
    from moot.models.journal import ResponseCache
    from moot.models.specs import resolve
    from moot.nodes.parts.judge import ModelJudge

    model, cache = resolve(arguments.judge), ResponseCache(VERDICTS)
    model.prepare()

    async def judge(
        regulations: Sequence[Regulation], call: Call, history: History
    ) -> list[Violation]:
        caller = Caller(cache=cache)
        try:
            with tracing.off():
                return await ModelJudge(model, caller)(regulations, call, history)
        except JudgeError:
            caller.budget.check()  # a bad key stops the command, with the server's reason
            raise

    return judge
