"""Sheets as people save them read like clean ones, and what is ambiguous is placed."""

import csv
import io
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from moot.errors import InputError
from moot.matrix.datasets import read_dataset
from moot.matrix.sheets import TOKENS, Profile, read_configs, read_profiles, read_prompts
from moot.matrix.values import read_settings, read_shape

from support import write

HEADER = ["Prompt ID", "Prompt", "Instruction"]
TEXT = st.text("ab ,;\t|\"\n'é€", min_size=1, max_size=12).map(lambda text: f"x{text}y")


def save(name, rows, encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    Path(name).write_bytes(text.getvalue().encode(encoding))
    return name


def workbook(name, **tabs):
    book = Workbook()
    book.remove(book.active)
    for title, rows in tabs.items():
        tab = book.create_sheet(title)
        for row in rows:
            tab.append(row)
    book.save(name)
    return name


@given(
    rows=st.lists(st.tuples(TEXT, TEXT, TEXT), min_size=1, max_size=4),
    delimiter=st.sampled_from([",", ";", "\t", "xlsx"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n"]),
    spelling=st.sampled_from([str, str.upper, " {} ".format, lambda h: h.replace(" ", "_")]),
    above=st.sampled_from([[], [["Our prompts, v2"], []], [["Prompt"], ["Saved", "today"]]]),
    gaps=st.booleans(),
    margin=st.booleans(),
)
@settings(max_examples=150)
def test_variants_read_alike(rows, delimiter, encoding, ending, spelling, above, gaps, margin):
    body = [line for row in rows for line in ([row, ["", "", ""], []] if gaps else [row])]
    lines = [[""] * margin + list(row) for row in [*above, [*map(spelling, HEADER)], *body]]
    if delimiter == "xlsx":
        name = workbook("p.xlsx", Sheet=lines)
    else:
        name = save("p.csv", lines, encoding, delimiter=delimiter, lineterminator=ending)
    assert [(p.id, p.text, p.instructions) for p in read_prompts(name)] == rows


PIECES = st.lists(st.sampled_from([*TOKENS, "a", "\\1", "\\g<0>", "{x}", "$&"]), min_size=1)


@given(template=PIECES, answer=PIECES, shape=PIECES, file=PIECES)
def test_tokens_are_replaced_in_one_pass(template, answer, shape, file):
    shape, file, profile = (
        "as " + " ".join(shape),
        " ".join(file),
        Profile("A", {"Q?": " ".join(answer)}),
    )
    rows = [["Prompt", "Instruction", "Response"], [" ".join(template), " ".join(template), shape]]
    (prompt,) = read_prompts(save("p.csv", rows))
    values = dict(zip(TOKENS, [shape, file, profile.text], strict=True))
    expected = " ".join(values.get(piece, piece) for piece in template)
    assert prompt.filled(file, profile) == (expected, expected)


def test_one_workbook_or_yaml_file_holds_all_three():
    tabs = {
        "Notes": [["Read me"]],
        "A": [["Prompt ID", "Prompt", "Instructions", "Response"], [1.0, "Hi", "Be", "[{a, b}]"]],
        "B": [["Model", "Executable", "File Path", "File Search"], ["m", "Threads", "d.csv", True]],
        "C": [["Questions", "Ana", "Ben"], ["Age?", 41, None], ["Pet", "cat", "dog"]],
    }
    yaml = """
        prompts: [{id: 1, prompt: Hi, instruction: Be, response: [{a, b}]}]
        configs: [{model: m, executable: thread, file_path: d.csv, file_search: yes}]
        userdata: {Ana: {"Age?": 41, Pet: cat}, Ben: {Pet: dog}}
    """
    names = [workbook("book.xlsx", **tabs), write("all.yaml", yaml)]
    names += [(save(f"{tab}.csv", tabs[tab]) for tab in "BC")]
    for read in (read_prompts, read_configs, read_profiles):
        assert read(names[0]) == read(names[1])
    configs, people = names[2]
    assert read_configs(configs) == read_configs("book.xlsx#b")
    assert [p.text for p in read_profiles(people)] == ["Age? 41\nPet: cat", "Pet: dog"]


@pytest.mark.parametrize(
    "text",
    [
        "Ana,Question,Ben\n1,How old?,2",
        "#,QUESTIONS,Ana,Ben,\n1,How\xa0old?,1,2,",
        "Survey\n\n,Ana,Ben\nPart one\nHow old?,1,2",
        "```csv\nQuestion,Ana,Ben,Cy\nHow old?,1,2,\n```",
    ],
)
def test_user_data_in_other_layouts(text):
    expected = [Profile("Ana", {"How old?": "1"}), Profile("Ben", {"How old?": "2"})]
    assert read_profiles(write("u.csv", text)) == expected


@pytest.mark.parametrize("word", ["TRUE", "true", "Yes", "1", "WAHR"])
def test_switches(word):
    rows = [["Executable", "Code Interpret"], ["Thread", word], ["Thread", "no"], ["", "FALSE"]]
    assert [c.code_interpreter for c in read_configs(save("c.csv", rows))] == [True, False]


@pytest.mark.parametrize(
    "text",
    [
        "{temperature:0.5, max_tokens:256}",
        '{"temperature": 0.5, "max_tokens": 256}',
        "{\u201ctemperature\u201d: .5, \u201cmax_tokens\u201d: 256,}",
        "Temperature=0.5, max_completion_tokens=256",
    ],
)
def test_settings(text):
    assert read_settings(text) == {"temperature": 0.5, "max_tokens": 256}


def test_shapes():
    assert read_shape("a short poem") is None
    assert read_shape("[{a, b:number}, ...]")["items"] == {
        "type": "object",
        "properties": {"a": {}, "b": {"type": "number"}},
        "required": ["a", "b"],
    }
    assert read_shape("{type, items}")["required"] == ["type", "items"]
    assert read_shape('{"type": "array", "minItems": 2}') == {"type": "array", "minItems": 2}


@pytest.mark.parametrize(
    ("read", "text", "said"),
    [
        (read_configs, "Model,File Search\n\nm,maybe", "s.csv:3: row 3, column B (File Search)"),
        (read_configs, "Model,Executable\nm,Thred", "Did you mean 'Thread'?"),
        (read_configs, "Model,Fine Tunning\nm,", "column B (Fine Tunning): is not a known"),
        (read_configs, "Model,model\nm,n", "row 1, column B (model): is a second 'Model'"),
        (read_configs, "Model;Fine Tuning\nm;{temperature:0,7}", "'7' is not a name with a value"),
        (read_configs, "Model,Fine Tuning\nm,{base_url:x}", "unknown key 'base_url'"),
        (read_configs, "Model,Fine Tuning\nm,{top_p:1, seed:2}", "row 2, column C: has a value"),
        (read_configs, "Model,Fine Tuning\nm,open('x')", "is not a name with a value"),
        (read_configs, "Model,Vector Store\nm,abc", "an id that starts with vs_"),
        (read_configs, "Model,Executable\nm,Embeddings", "row 2: 'File Path' is empty"),
        (read_prompts, 'Prompt,ID\n"a\nb",1\n"c,2\nd,3', "s.csv:4: row 3: a quoted cell"),
        (read_prompts, "Prompt,Response\n__RFORMAT__,", "column B (Response): is empty"),
        (read_prompts, "Prompt,Response\na,[{b", "column B (Response): cannot be read"),
        (read_prompts, "Prompt\n#REF!", "formula error"),
        (read_prompts, "Model,Executable\nm,Thread", "has no header for prompts"),
        (read_prompts, "Prompt\n", "lists no prompts"),
        (read_profiles, "Age?,41,52\nPet?,cat,dog", "row 1, column A (Age?): is a question"),
        (read_profiles, "Question,Ana\nAge?,1\nAge?,2", "row 3, column A (Question): repeats"),
        (read_dataset, "id,a\n1,x\n1,y", "row 3, column A (id): '1' is an earlier record's"),
        (read_dataset, "id,a\n1,x\n,y", "row 3, column A (id): is empty"),
        (read_dataset, "Shop ID,Item ID\n1,2", "Shop ID or Item ID. Name one with --id-column"),
    ],
)
def test_what_is_ambiguous_is_placed(read, text, said):
    with pytest.raises(InputError) as caught:
        read(write("s.csv", text))
    assert said in str(caught.value)


def test_workbooks_that_cannot_be_read():
    tab = [["Prompt"], ["Hi"]]
    for name, said in [
        (workbook("two.xlsx", Old=tab, New=tab), "two.xlsx#Old"),
        (workbook("formula.xlsx", A=[["Prompt"], ["=B1"]]), "row 2, column A: its formula"),
        (write("text.xlsx", "Prompt\nHi"), "cannot be read as a workbook"),
        ("two.xlsx#Neww", "Did you mean 'New'?"),
    ]:
        with pytest.raises(InputError) as caught:
            read_prompts(name)
        assert said in str(caught.value)


def test_a_data_set_is_the_same_in_every_format():
    files = [
        write("a.csv", "Stock list\n\nItem ID;name\n007;Tea, green\n8;Rye\n"),
        write("b.json", '[{"id": "007", "name": "Tea, green"}, {"id": 8, "name": "Rye"}]'),
        write("c.jsonl", '{"sku": "007", "name": "Tea, green"}\n{"sku": 8.0, "name": "Rye"}'),
        Path(workbook("d.xlsx", A=[["ID", "name"], ["007", "Tea, green"], [8, "Rye"]])),
    ]
    read = list(map(read_dataset, files))
    assert read[0].records["007"] == {"source_id": "007", "name": "Tea, green"}
    assert len({data.hash for data in read}) == 1
    assert list(read_dataset(files[0], "Name").records) == ["Tea, green", "Rye"]
