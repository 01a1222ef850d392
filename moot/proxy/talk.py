"""The proxy's one conversation."""

from moot.guard.conversation import Conversation
from moot.guard.decision import Decision
from moot.guard.desk import Desk
from moot.guard.ledger import Record
from moot.guard.unheard import UnhearingInspector
from moot.proxy.options import ProxyOptions
from moot.rules.review import review_result


class Talk(Conversation):
    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        # A thread for each step costs more than a write to a local file does.
        if desk.rules.judge is None and getattr(desk.ledger.store, "is_file", True):
            self._async = self._sync

    @classmethod
    async def open(cls, inspector: UnhearingInspector, options: ProxyOptions) -> "Talk":
        return cls((await inspector.aconversation(options.conversation, options.context))._async)

    async def would_withhold(self, sent: Decision, text: str) -> bool:
        """Whether a regulation forbids this text as the call's result. One that cannot be applied
        to text, since it reads a field, does not. Nothing is recorded. Raises Unrecorded."""

        def forbidden(desk: Desk, record: Record) -> bool:
            found = review_result(desk.rules.constitution, sent.call, text, record.history)
            return any(finding.verdict not in ("warn", "error") for finding in found.findings)

        return await self._async.preview(forbidden)
