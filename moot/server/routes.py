"""The routes. Each reads its body, calls the inspector and gives back the answer."""

from dataclasses import dataclass
from urllib.parse import unquote

from starlette.requests import Request
from starlette.responses import Response

from moot.errors import InputError
from moot.guard.served import ServedInspector
from moot.guard.standing import Standing
from moot.server.answers import Done, Questions, decided, listed, respond
from moot.server.bodies import Answer, Call, Opening, Result, Words, read_body
from moot.server.metrics import Metrics

MAX_QUESTIONS = 1000


@dataclass(frozen=True)
class Routes:
    """A method's docstring is its description in the OpenAPI document."""

    inspector: ServedInspector
    measured: Metrics
    max_body: int

    async def open(self, request: Request) -> Response:
        """Opens a conversation, or continues it. Its context is set once, before its first call."""
        body = await read_body(request, Opening, self.max_body)
        await self.inspector.open(_named(request), body.context)
        return respond(Done())

    async def user(self, request: Request) -> Response:
        """Records the user's own words. Never send a tool's text or another agent's here."""
        body = await read_body(request, Words, self.max_body)
        await self.inspector.hear(_named(request), body.text, body.id or "")
        return respond(Done())

    async def review(self, request: Request) -> Response:
        """Reviews a call. One that is allowed counts as sent from this moment."""
        body = await read_body(request, Call, self.max_body)
        standing = await self.inspector.review(_named(request), body.name, body.args, body.id or "")
        return self._counted("review", standing)

    async def result(self, request: Request) -> Response:
        """Records what an allowed call gave back. Give the model the decision's `text`."""
        body = await read_body(request, Result, self.max_body)
        decision = await self.inspector.record(_named(request), body.id, body.result, body.ok)
        return self._counted("result", Standing(decision))

    async def reply(self, request: Request) -> Response:
        """Reviews what the agent is about to say. A reply that is allowed joins the record."""
        body = await read_body(request, Words, self.max_body)
        standing = await self.inspector.reply(_named(request), body.text, body.id or "")
        return self._counted("reply", standing)

    async def decision(self, request: Request) -> Response:
        """Gives a decision as it stands now. Ask again until `waiting` is false."""
        return decided(await self.inspector.standing(_named(request), _named(request, "id")))

    async def questions(self, request: Request) -> Response:
        """Lists the questions that wait, in every conversation. The soonest to expire is first."""
        found = await self.inspector.questions(MAX_QUESTIONS + 1)
        shown = [listed(question) for question in found[:MAX_QUESTIONS]]
        return respond(Questions(questions=shown, more=len(found) > MAX_QUESTIONS))

    async def answer(self, request: Request) -> Response:
        """Answers a question. The call is checked again, so it can still be blocked."""
        body = await read_body(request, Answer, self.max_body)
        standing = await self.inspector.answer(_named(request), body.id, body.approved, body.by)
        return self._counted("answer", standing)

    async def healthz(self, request: Request) -> Response:
        """Answers once the server is ready. It needs no token, and does not try the store."""
        return respond(Done())

    async def metrics(self, request: Request) -> Response:
        """Verdicts, requests and latency, in Prometheus's text format."""
        return self.measured.response()

    def _counted(self, route: str, standing: Standing) -> Response:
        self.measured.decisions.labels(route, standing.decision.verdict or "allow").inc()
        return decided(standing)


def _named(request: Request, part: str = "conversation") -> str:
    try:
        return unquote(request.path_params[part], errors="strict")
    except UnicodeDecodeError:
        raise InputError("An id in the path must be UTF-8, escaped with percent signs.") from None
