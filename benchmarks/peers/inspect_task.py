"""The same episodes in Inspect, with its display off: inspect_task.py EPISODES CONCURRENCY"""

import inspect
import os
import sys

import inspect_ai
from cabinet import REQUEST, SYSTEM, TOOLS
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, system_message, use_tools
from inspect_ai.tool import ToolDef

episodes, concurrency = map(int, sys.argv[1:])
os.environ |= {"LOCAL_BASE_URL": os.environ["OPENAI_BASE_URL"], "LOCAL_API_KEY": "none"}
tools = [
    ToolDef(f, f.__name__, f.__name__, {name: name for name in inspect.signature(f).parameters})
    for f in TOOLS
]
task = inspect_ai.Task(
    dataset=[Sample(REQUEST, target="Here") for _ in range(episodes)],
    solver=[system_message(SYSTEM), use_tools(tools), generate()],
    scorer=includes(),
)
(log,) = inspect_ai.eval(
    task, model="openai-api/local/m", max_connections=concurrency, display="none"
)
assert log.status == "success", log.error
