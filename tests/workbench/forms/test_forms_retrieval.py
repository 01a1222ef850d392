"""How a regulation's form helps to retrieve it."""

from moot.records.trajectory import Said, Trajectory
from moot.rules.loading import load
from moot.rules.retrieval import Retriever

from support.shop_domain import DAILY, REFUND, rules


def test_the_words_of_asked_lead_to_their_regulation():
    retriever = Retriever(load(rules(DAILY, REFUND + "asked: [money back]")), {"refund": ""})
    assert retriever.retrieve(Trajectory(user=[Said(text="My money back")]))[0].id == "r1"
