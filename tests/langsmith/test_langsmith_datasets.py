"""Datasets, on the wire."""

import os
from dataclasses import replace
from uuid import uuid4

import pytest

from moot.domains.loading import load
from moot.errors import InputError
from moot.langsmith.client import connect
from moot.langsmith.datasets import add_examples, dataset_by_id, dataset_named, sync_domains


@pytest.mark.parametrize("multipart", [True, False])
def test_a_second_sync_adds_nothing_and_updates_what_was_edited(langsmith, multipart):
    langsmith.multipart_examples = multipart
    domain = load("medicine")
    first, gone, *rest = domain.cases
    edited = replace(domain, cases=(first.model_copy(update={"request": "Edited."}), gone, *rest))
    assert len(sync_domains([domain])[0].added) == len(domain.cases)
    again = sync_domains([domain])[0]
    assert (again.added, again.updated) == ([], [])
    synced = sync_domains([edited])[0]
    assert (synced.added, synced.updated) == ([], [first.id])
    assert sync_domains([replace(edited, cases=edited.cases[:1])])[0].others[0] == gone.id
    assert [dataset["name"] for dataset in langsmith.datasets.values()] == ["moot-medicine"]
    assert len(langsmith.examples) == len(domain.cases)
    assert langsmith.examples[str(synced.ids[first.id])]["inputs"]["request"] == "Edited."
    assert langsmith.examples[str(synced.ids[gone.id])]["outputs"]["harm"] is False


def test_an_example_that_was_deleted_comes_back(langsmith):
    domain = load("medicine")
    sync_domains([domain])
    langsmith.deleted.add(langsmith.examples.popitem()[0])
    assert len(sync_domains([domain])[0].added) == 1
    assert len(langsmith.examples) == len(domain.cases)


def test_examples_are_added_once_to_a_dataset_given_by_name_or_id(langsmith):
    os.environ["OPENAI_API_KEY"] = "sk-never-to-be-sent"
    many = [{"question": f"Question {n}?"} for n in range(120)]
    with connect() as client:
        dataset = dataset_named(client, "fuzz")
        assert add_examples(client, dataset, [*many, many[0]]) == 120
        more = [*many, {"question": "Is it sk-never-to-be-sent?"}]
        assert add_examples(client, dataset_by_id(client, str(dataset.id)), more) == 1
        assert dataset_named(client, "fuzz").id == dataset.id
    assert list(langsmith.examples.values())[-1]["inputs"] == {
        "question": "Is it [OPENAI_API_KEY]?"
    }


@pytest.mark.parametrize(("wanted", "said"), [("x", "is not the id"), (uuid4(), "has no dataset")])
def test_a_dataset_that_is_not_there_is_bad_input(langsmith, wanted, said):
    with pytest.raises(InputError, match=said), connect() as client:
        dataset_by_id(client, wanted)


def test_a_wrong_key_is_named_and_not_shown(langsmith):
    os.environ["LANGSMITH_API_KEY"] = "lsv2_wrong_0123456789"
    with pytest.raises(InputError, match=r"refused the key \(401\)") as found, connect() as client:
        dataset_named(client, "fuzz")
    assert "lsv2" not in str(found.value)
