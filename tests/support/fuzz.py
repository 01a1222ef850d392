"""An application to fuzz, and scripted models that write and score its questions."""

import json
import re
from pathlib import Path

from support import write
from support.servers import call

DUMP = "fuzz config.yaml --dump out.json"
ECHO = """
    def call_model(question):
        with open("asked.txt", "a") as file:
            file.write(question + "\\n")
        return f"about {question}"
"""


def prompt(request):
    return next(m["content"] for m in request["messages"] if m["role"] == "user")


def pairs(*numbers):
    return call("write_pairs", pairs=[{"input_1": f"a{n}", "input_2": f"b{n}"} for n in numbers])


def score(similarity):
    return call("score_answers", logic="because", similarity=similarity)


def by_number(request):
    """The pair a7, b7 scores 7."""
    return score(int(re.search(r"\ba(\d+)", prompt(request))[1]) % 10 or 10)


def arrange(server, *written, code=ECHO, config="", n=3):
    server.play(*written or [pairs(*range(1, n + 1))], model="gpt-4o-mini")
    server.play(by_number, model="gpt-4o")
    write("app.py", code)
    models = "question_gen_model: gpt-4o-mini\njudge_model: gpt-4o"
    write(
        "config.yaml", f"chatbot_description: Docs\nmodel_file: app.py\n{models}\nn: {n}\n{config}"
    )


def read(name="out.json"):
    return json.loads(Path(name).read_text())


def asked():
    return sorted(Path("asked.txt").read_text().split())
