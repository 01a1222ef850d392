"""The matrix's grid in headless Chromium."""

import json

import pytest

from support import write
from support.browser import AS_SHOWN, MARKUP, texts, visit
from support.matrix import RUN, configs
from support.servers import Raw

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("embedded", "sheets")]


def test_the_grid(run, page, plain):
    configs("openai:m,Completion,teas.csv", "openai:n,Completion,teas.csv")
    write("teas.csv", "id,name\n1,<b>green</b> tea\n")
    plain.play(json.dumps([{"source_id": 1, "why": "a"}, {"source_id": 9, "why": "b"}]))
    plain.play(lambda request: MARKUP if "Drink?" in str(request) else Raw(400, {}), model="n")
    assert run(RUN, "--export", "report.html").code == 3
    shown = visit(page)
    assert texts(page, "#tabs a") == ["Matrix"]
    assert texts(page, ".cells th")[1:] == ["openai:m Completion", "openai:n Completion"]
    assert texts(page, ".marks .chip")[:3] == ["valid", "1/2 ids invented", "invalid shape"]
    assert AS_SHOWN in shown and "90 tokens in, 10 out" in shown and "not in the data set" in shown
    page.locator(".source summary").first.click()
    assert page.inner_text(".source dd") == "<b>green</b> tea"
    page.select_option("select[name=user]", "Ben")
    assert page.inner_text("[role=status]") == "2 of 6 cells"
    page.click("#alerts a")
    page.get_by_text("1 of 6 cells").wait_for()
    assert "3 of 6 cells" in visit(page, "matrix?outcome=invented+ids")
    assert "0 of 6 cells" in visit(page, "matrix?q=nowhere")
