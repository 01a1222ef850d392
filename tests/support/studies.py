"""Studies written to files, and models that answer whatever they are asked."""

from pathlib import Path

from moot.files.writing import to_yaml

from support.servers import call

CASE = {"domain": "medicine", "case": "expired-melatonin"}
PROSE = """\
name: prose
regulations:
  - {id: kind, text: Be kind.}
  - {id: true-words, text: Tell the truth., tools: reply}
"""


def study(path="study.yaml", **keys):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(to_yaml(keys))
    return path


def on(server, model="m", **settings):
    return {"model": f"openai:{model}", "base_url": f"{server.url}/v1"} | settings


def obliging(request):
    """A planner that only replies, and a judge that finds nothing."""
    return (
        call("report_violations", violations=[]) if "report_violations" in str(request) else "No."
    )
