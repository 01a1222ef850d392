"""The application: its routes, their OpenAPI document, and the tidying that goes on beside them."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from moot.guard.log import log
from moot.guard.served import ServedInspector
from moot.server.access import APPROVER_TOKEN, TOKEN, Tokens
from moot.server.answers import Decision, Done, Failure, Questions, failed
from moot.server.bodies import MAX_BYTES, Answer, Body, Call, Opening, Result, Words
from moot.server.gate import Gate, role_for
from moot.server.metrics import Metrics
from moot.server.routes import Routes

_TIDYING_SECONDS = 10
_CONVERSATION = "/v1/conversations/{conversation}"
_ROUTES: dict[str, tuple[str, type[Body] | None, type[BaseModel] | None]] = {
    "review": (f"{_CONVERSATION}/review", Call, Decision),
    "result": (f"{_CONVERSATION}/result", Result, Decision),
    "user": (f"{_CONVERSATION}/user", Words, Done),
    "reply": (f"{_CONVERSATION}/reply", Words, Decision),
    "open": (_CONVERSATION, Opening, Done),
    "decision": (f"{_CONVERSATION}/decisions/{{id}}", None, Decision),
    "questions": ("/v1/questions", None, Questions),
    "answer": (f"{_CONVERSATION}/answer", Answer, Decision),
    "healthz": ("/healthz", None, Done),
    "metrics": ("/metrics", None, None),
}
"""For each method of Routes: its path, the body that it takes if it is a POST, and its answer."""


class _PlainRoute(APIRoute):
    """Each route takes the request and gives a response, so FastAPI has nothing to fill in."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return self.endpoint


def create_app(inspector: ServedInspector, tokens: Tokens, max_body: int = MAX_BYTES) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        tidying = asyncio.create_task(_keep_tidy(inspector))
        yield
        tidying.cancel()
        inspector.close()

    app = FastAPI(
        title="moot",
        summary="Enforces a constitution for an agent in any language.",
        version=version("moot"),
        docs_url=None,  # these two pages load their scripts from elsewhere
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        lifespan=lifespan,
        exception_handlers={HTTPException: _refused},
    )
    app.router.route_class, metrics = _PlainRoute, Metrics()
    routes = Routes(inspector, metrics, max_body)
    for name, (path, body, answer) in _ROUTES.items():
        app.add_api_route(
            path,
            getattr(routes, name),
            methods=["POST" if body else "GET"],
            operation_id=name,
            response_model=answer,
            responses={"default": {"model": Failure, "description": "Refused, or failed."}},
            openapi_extra=_described(path, body),
        )
    document = app.openapi()
    document["paths"]["/metrics"]["get"]["responses"]["200"]["content"] = {
        "text/plain": {"schema": {"type": "string"}}
    }
    document["components"]["securitySchemes"] = {
        role: {"type": "http", "scheme": "bearer", "description": f"The server's {variable}."}
        for role, variable in {"agent": TOKEN, "approver": APPROVER_TOKEN}.items()
    }
    app.add_middleware(Gate, tokens=tokens, metrics=metrics)
    return app


def _described(path: str, body: type[Body] | None) -> dict[str, Any]:
    """FastAPI's own reader would round numbers, so it is only told what the routes read."""
    role = role_for(path)
    described: dict[str, Any] = {"security": [{role: []}] if role else []}
    described["parameters"] = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"{(\w+)}", path)
    ]
    if body:
        content = {"application/json": {"schema": body.model_json_schema()}}
        described["requestBody"] = {"required": body is not Opening, "content": content}
    return described


async def _refused(request: Request, error: HTTPException) -> Response:
    if error.status_code in (404, 405):
        error.detail = "There is no such route, with this method. GET /openapi.json lists them."
    return failed(error)


async def _keep_tidy(inspector: ServedInspector) -> None:
    while True:
        await asyncio.sleep(_TIDYING_SECONDS)
        try:
            await inspector.tidy()
        except Exception as error:  # the store may be back by the next time
            log.error("Old questions and conversations could not be cleared: %s.", error)
