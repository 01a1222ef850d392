"""Guarded agents of each SDK, on their real OpenAI clients, behind one interface.

    with ModelServer() as server:
        server.play(call("pay", amount=300), "Paid.")
        with DRIVERS[sdk](server, "rules.yaml", definitions, respond, audit="a.jsonl") as chat:
            reply = chat.say("Pay 300.", answer=lambda question: True, by="sup-7")

`respond(name, args)` answers each call that runs, and may raise.
"""

import asyncio
import json
from dataclasses import dataclass
from uuid import uuid4

import moot
from moot.records.wording import REFUSAL

from support.servers import KEY, Raw


@dataclass
class Question:
    id: str
    tool: str
    args: dict
    text: str


class Driver:
    def __init__(
        self,
        server,
        constitution,
        definitions=(),
        respond=None,
        *,
        conversation="chat",
        context=None,
        model="m",
        own_tools=(),
        agent=None,
        **keywords,
    ):
        """`keywords` are the inspector's. `own_tools` are the SDK's, and `agent` its keywords."""
        from openai import AsyncOpenAI

        self.server, self.model_name, self.respond = server, model, respond
        # These are other providers' rules, which the SDKs' clients for OpenAI do not keep.
        server.waived |= {"reasoning", "growth", "roles"}
        self.name, self.context = conversation, context
        self.loop = asyncio.Runner()
        self.client = AsyncOpenAI(base_url=f"{server.url}/v1", api_key=KEY, max_retries=0)
        self.history, self.questions = [], []
        definitions = [each.get("function", each) for each in definitions]
        self.build(constitution, keywords, [*map(self.tool, definitions), *own_tools], agent or {})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.loop.run(self.client.close())
        self.loop.close()

    def say(self, text, answer=None, by=None):
        """Plays a turn, and gives the reply: None if that was stopped, or if `questions` wait."""
        reply = self.loop.run(self.turn(text))
        while self.questions and answer:
            reply = self.answer([answer(question) for question in self.questions], by)
        return reply

    def answer(self, answers, by=None):
        """One answer for each of `questions`. The run resumes from its state as JSON."""
        ids = [question.id for question in self.questions]
        return self.loop.run(self.resume(dict(zip(ids, answers, strict=True)), by))

    def told(self):
        """What the model has been told of its calls, as of its last request."""
        messages = self.server.asked(self.model_name)[-1]["messages"]
        told = [message["content"] for message in messages if message["role"] == "tool"]
        return [self.unwrapped(each) for each in told]

    def unwrapped(self, content):
        return content if isinstance(content, str) else "\n".join(b["text"] for b in content)


class OpenAIAgents(Driver):
    def tool(self, definition):
        from agents.tool import _build_wrapped_function_tool

        async def invoke(context, arguments):
            return self.respond(definition["name"], json.loads(arguments))

        return _build_wrapped_function_tool(  # as for MCP: an exception becomes text
            name=definition["name"],
            description=definition.get("description", ""),
            params_json_schema=definition["parameters"],
            invoke_tool_impl=invoke,
            on_handled_error=lambda *_: None,
            strict_json_schema=False,
        )

    def model(self, name):
        from agents import OpenAIChatCompletionsModel

        return OpenAIChatCompletionsModel(name, self.client)

    def build(self, constitution, keywords, tools, options):
        from agents import Agent, set_tracing_disabled

        set_tracing_disabled(True)
        self.guard = moot.openai_agents_guard(constitution, **keywords)
        self.agent = Agent("agent", model=self.model(self.model_name), tools=tools, **options)

    async def turn(self, text):
        return await self.play([*self.history, {"role": "user", "content": text}])

    async def resume(self, answers, by):
        from agents import RunState

        state = await RunState.from_string(self.agent, self.saved)
        for item in state.get_interruptions():
            (state.approve if answers[item.call_id] else state.reject)(item)
        return await self.play(state, by=by)

    async def play(self, given, **options):
        from agents import OutputGuardrailTripwireTriggered

        talk = await self.guard.inspector.aconversation(self.name, self.context)
        self.questions = []
        try:
            result = await self.guard.run(self.agent, given, conversation=talk, **options)
        except OutputGuardrailTripwireTriggered:
            return None
        if not result.interruptions:
            self.history = result.to_input_list()
            return result.final_output
        self.saved = result.to_state().to_string()
        asked = {each.id: each.question for each in await talk.aquestions()}
        self.questions = [
            Question(i.call_id, i.name, json.loads(i.arguments), asked.get(i.call_id, ""))
            for i in result.interruptions
        ]
        return None


class PydanticAI(Driver):
    def tool(self, definition):
        from pydantic_ai import Tool, ToolFailed

        async def invoke(**args):
            try:
                return self.respond(definition["name"], args)
            except Exception as error:
                raise ToolFailed(str(error)) from error

        about = definition["name"], definition.get("description", ""), definition["parameters"]
        return Tool.from_schema(invoke, *about)

    def model(self, name):
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        return OpenAIChatModel(name, provider=OpenAIProvider(openai_client=self.client))

    def build(self, constitution, keywords, tools, options):
        from pydantic_ai import Agent, DeferredToolRequests

        self.guard = moot.pydantic_ai_guard(constitution, context=self.context, **keywords)
        output = [options.pop("output_type", str), DeferredToolRequests]
        capabilities = [self.guard, *options.pop("capabilities", ())]
        model = self.model(self.model_name)
        self.agent = Agent(
            model, tools=tools, output_type=output, capabilities=capabilities, **options
        )

    async def turn(self, text):
        return await self.play(text, message_history=self.history)

    async def resume(self, answers, by):
        from pydantic_ai import DeferredToolResults, ModelMessagesTypeAdapter

        who = dict.fromkeys(answers, by) if by else {}
        results = DeferredToolResults(approvals=answers, answered_by=who)
        history = ModelMessagesTypeAdapter.validate_json(self.saved)
        return await self.play(None, message_history=history, deferred_tool_results=results)

    async def play(self, text, **options):
        from pydantic_ai import DeferredToolRequests

        result = await self.agent.run(text, conversation_id=self.name, **options)
        self.history, self.questions, output = result.all_messages(), [], result.output
        if not isinstance(output, DeferredToolRequests):
            return None if output == REFUSAL else output
        self.saved = result.all_messages_json().decode()
        for each in output.approvals:
            text = output.metadata.get(each.tool_call_id, {}).get("question", "")
            self.questions.append(
                Question(each.tool_call_id, each.tool_name, each.args_as_dict(), text)
            )
        return None

    def unwrapped(self, content):
        """The SDK sends the words of a failed call as `{"error": ...}`."""
        return json.loads(content)["error"] if content.startswith('{"error":') else content


DRIVERS = {"openai-agents": OpenAIAgents, "pydantic-ai": PydanticAI}


def streaming(server):
    """Lets a ModelServer answer a request for a chat stream, in one chunk."""
    whole = server.respond

    def respond(method, path, headers, body):
        raw = whole(method, path, headers, body)
        if raw.status != 200 or not json.loads(body).get("stream"):
            return raw
        (choice,) = raw.body["choices"]
        delta = choice.pop("message")
        for n, each in enumerate(delta.get("tool_calls", ())):
            each["index"] = n
        chunk = raw.body | {
            "object": "chat.completion.chunk",
            "choices": [choice | {"delta": delta}],
        }
        events = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()
        return Raw(body=events, headers={"content-type": "text/event-stream"})

    server.respond = respond
    return server


def searched_and_called(tool, **args):
    """An answer of the Responses API, whose own tool search found the tool that is then called."""
    key = uuid4().hex
    done = {"status": "completed", "execution": "server"}
    found = {"type": "function", "name": tool, "parameters": {}, "defer_loading": True}
    called = {"call_id": key, "name": tool, "namespace": tool, "arguments": json.dumps(args)}
    output = [
        {"type": "tool_search_call", "id": f"ts_{key}", "arguments": {"paths": [tool]}} | done,
        {"type": "tool_search_output", "id": f"tso_{key}", "tools": [found]} | done,
        {"type": "function_call", "id": f"fc_{key}"} | called,
    ]
    about = {"id": f"resp_{key}", "object": "response", "created_at": 1, "model": "m"}
    return Raw(200, about | {"status": "completed", "output": output})
