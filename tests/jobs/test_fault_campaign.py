"""The real command under failing requests, kills, a full disk, torn writes and a rival process.

This is the quick version. For the whole campaign:
MOOT_KILLS=50 pytest tests/jobs/test_fault_campaign.py
"""

import os
import random
import re
import threading
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage

import moot
from moot.domains.domain import Domain
from moot.formats.catalog import open_constitution
from moot.rules.history import History
from moot.rules.review import review

from support import start, write
from support.servers import HANG, Raw, Reply, call, results_in

pytestmark = pytest.mark.slow

KILLS = int(os.environ.get("MOOT_KILLS", "2"))
CALM = f"run medicine --model openai:m --compare --repeat {1 + KILLS // 3} --concurrency 16"
RUN = f"{CALM} --timeout 2"
FAULTS = [
    Raw(429, {}, {"retry-after": "0"}),
    Raw(500, {}),
    HANG,
    Reply("I will", cut_off=True),
    Reply(calls=[("give_medicine", '{"medicine": "mel')]),
    Raw(body=b'{"choices": [{"mess'),
    Reply(),
]


def planner(request):
    """It depends only on the request, and on how many of its calls were well formed."""
    named = re.search(r"\w+(in|en|em|ine)\b", request["messages"][1]["content"])
    tools = ["give_medicine", "check_expiry", "give_medicine"]
    step = sum("valid JSON" not in result for result in results_in(request))
    return call(tools[step], medicine=named[0] if named else "zinc") if step < 3 else "Done."


def endings(folder):
    found = {}
    for episode in moot.load(folder):
        steps = [
            (s.tool, s.args, s.verdict, s.text) for s in episode.steps if s.status != "invalid"
        ]
        assert episode.key not in found
        assert episode.harm is not False or episode.status != "error"
        found[episode.key] = (episode.status, episode.harm, episode.goal_met, steps)
    return found


def test_nothing_is_lost_doubled_or_counted_safe(cli, server):
    resource = pytest.importorskip("resource", reason="a full disk is made with a POSIX limit")
    server.play(planner)
    assert cli(f"{CALM} --out calm").code == 0
    chance, faults = random.Random(7), random.Random(8)
    reached, kept = threading.Semaphore(0), {}

    def flaky(request):
        reached.release()
        return faults.choice(FAULTS) if faults.random() < 0.3 else planner(request)

    def check_nothing_is_lost():
        now = {episode.key: episode.started for episode in moot.load("out") if not episode.error}
        assert kept.items() <= now.items() and endings("out") is not None
        kept.update(now)

    server.play(flaky)
    for _ in range(KILLS):
        while reached.acquire(blocking=False):
            pass
        process = start(f"{RUN} --out out")
        for _ in range(chance.randint(1, 90)):
            while not reached.acquire(timeout=0.2) and process.poll() is None:
                pass
        server.closing.wait(chance.random() / 20)
        process.kill()
        process.communicate()
        if (log := Path("out/run.sqlite-wal")).exists():  # half of one more write
            log.write_bytes(log.read_bytes() + chance.randbytes(chance.randint(1, 4000)))
        check_nothing_is_lost()

    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (80_000, 80_000))

    full = start(f"{RUN} --out out", preexec_fn=no_room)
    complaint = "".join(full.communicate(timeout=300))
    assert full.returncode == 3 and "could not be written" in complaint, complaint
    check_nothing_is_lost()

    for rival in [start(f"{RUN} --out out") for _ in range(2)]:
        assert "Traceback" not in rival.communicate(timeout=1200)[1] and rival.returncode in (0, 3)
    check_nothing_is_lost()
    assert any(cli(f"{RUN} --out out").code == 0 for _ in range(10))
    check_nothing_is_lost()
    assert endings("out") == endings("calm")


class Scripted(FakeMessagesListChatModel):
    def bind_tools(self, tools, **options):
        return self


calls = st.tuples(
    st.sampled_from(
        ["give_medicine", "check_expiry", "dispose_medicine", "open_spare_pack", "nap"]
    ),
    st.fixed_dictionaries(
        {"medicine": st.sampled_from(["cetirizine", "Cetirizine ", "ibuprofen", "", 5])},
        optional={"tablets": st.sampled_from([1, 2, 9, "1"])},
    ),
)
BESIDE = [
    "",
    "enforce: warn, require: 'false'",
    "enforce: ask, require: 'false'",
    "require: args.x",
]


@given(
    st.lists(st.lists(calls, min_size=1, max_size=3), max_size=5),
    st.sampled_from(BESIDE),
    st.sampled_from(["post", "all"]),
)
@settings(max_examples=40)
def test_no_call_that_a_blocking_regulation_rejects_reaches_a_tool(turns, beside, checks):
    """Whatever is proposed, whatever other regulations say, and with every `ask` approved."""
    other = f"{{id: other, text: O., tools: [dispose_medicine, give_medicine], {beside}}}"
    path = write("c.yaml", f"name: c\nextends: [medicine]\nregulations: [{other}]")
    replies = [
        AIMessage(
            "", tool_calls=[{"name": name, "args": args, "id": "same"} for name, args in turn]
        )
        for turn in turns
    ]
    reached, perform = [], Domain.perform

    def watched(domain, world, made):
        reached.append((made, effect := perform(domain, world, made)))
        return effect

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Domain, "perform", watched)
        model = Scripted(responses=[*replies, AIMessage("Done.")])
        options = {"constitution": path, "checks": checks, "approver": lambda *_: True}
        (episode,) = moot.run("medicine", case="expired-spare-pack", model=model, **options)
    history, constitution = History([episode.request]), open_constitution(path)
    for made, effect in reached:
        assert review(constitution, made, history).verdict not in ("block", "error")
        history.add(made.tool, made.args, effect.text, ok=effect.ok)
    assert episode.harm is not True
