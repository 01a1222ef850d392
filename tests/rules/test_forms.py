"""Each form of a regulation, through a conversation."""

import pickle
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

import moot
from moot.formats.catalog import open_constitution
from moot.guard import ledger
from moot.records.events import Heard

from support import write
from support.refunds import CUSTOMER, HEAD, START, Desk, file_of


@pytest.mark.parametrize(("sign", "verdict"), [(1, "block"), (-1, "allow")])
def test_a_whole_number_too_long_to_print_is_reviewed_logged_and_replayed(sign, verdict):
    long = sign * 10**5000
    desk = Desk("require: args.amount < 100", audit="audit.jsonl", mask=["card"])
    desk.ran("get_order", {"paid": long, "card": long + 1})
    assert desk.refund(amount=long).verdict == verdict
    assert moot.replay("rules.yaml", "audit.jsonl")[0].steps[1].verdict == verdict


@pytest.mark.parametrize("keys", ["needs: order", "require: order.open"])
def test_a_fact_must_be_looked_up_for_the_same_arguments_and_be_fresh(keys):
    desk = Desk(keys)
    desk.ran("get_order", {"open": True}, order_id="b2")
    desk.ran("get_order", {"open": True}, ok=False, order_id="a1")
    desk.ran("other", {"open": True, "order_id": "a1"}, order_id="a1")
    assert desk.refund().text.endswith("Call get_order with the same order_id first.")
    desk.ran("get_order", {"open": True}, order_id="a1")
    assert desk.refund(order_id="b2") and desk.refund()
    assert desk.refund().verdict == "block"
    desk.ran("get_order", {"open": True}, order_id="a1")
    desk.ran("merge", orders=["a1", "b2"])
    assert "merge (step 10) came after get_order (step 9)" in desk.why()


@pytest.mark.parametrize(
    ("context", "cause"),
    [(None, "context.role was not given"), (CUSTOMER | {"role": 7}, "type string, and is int")],
)
def test_missing_or_mistyped_context_is_an_error_that_names_it(context, cause):
    desk = Desk("when: '!manager', require: 'true'", context)
    assert desk.refund().verdict == "error" and cause in desk.why()


def test_when_chooses_whom_it_applies_to_also_for_prose():
    boss = CUSTOMER | {"role": "manager"}
    assert [
        bool(Desk("when: '!manager', require: 'false'", c).refund()) for c in (CUSTOMER, boss)
    ] == [False, True]
    assert [Desk("when: '!manager'", c).refund().unchecked for c in (CUSTOMER, boss)] == [
        ["rule"],
        [],
    ]


def test_a_warning_or_a_question_does_not_hide_a_broken_clause():
    assert Desk("enforce: warn, require: ['false', args.absent]").refund().verdict == "error"


@given(
    st.lists(
        st.tuples(
            st.integers(0, 15),
            st.decimals(-50, 300, places=2),
            st.sampled_from("ab"),
            st.integers(0, 2),
        ),
        max_size=25,
    ),
    st.sampled_from(["24h", "day"]),
    st.booleans(),
)
def test_a_limit_agrees_with_adding_up_by_hand(calls, window, shared):
    limit = f"sum: args.amount, max: cap, per: args.order_id, within: {window}, shared: {shared}"
    desk, sent = Desk(f"limit: {{{limit.lower()}}}"), []
    for hours, amount, order, name in calls:
        desk.now += timedelta(hours=hours)
        desk.talk = desk.inspector.conversation(name, CUSTOMER)
        within = {
            "24h": lambda t: desk.now - t < timedelta(hours=24),
            "day": lambda t: t.date() == desk.now.date(),
        }[window]
        before = sum(
            n for t, n, o, by in sent if o == order and within(t) and (shared or by == name)
        )
        allowed = before + max(amount, 0) <= 500
        assert desk.refund(amount=amount, order_id=order).allowed == allowed
        sent += [(desk.now, max(amount, Decimal(0)), order, name)] * allowed


def test_a_day_is_the_clocks_own_and_without_a_sum_calls_are_counted():
    desk = Desk("limit: {max: 1, within: day}")
    desk.now = datetime(2026, 1, 1, 23, 30, tzinfo=timezone(timedelta(hours=9)))
    assert desk.refund() and not desk.refund()
    desk.now += timedelta(minutes=30)
    assert desk.refund()


def test_a_shared_limit_is_checked_again_on_approval_and_outlives_the_process():
    keys = "limit: {sum: args.amount, max: cap, per: context.customer, shared: true}}\n"
    keys += "  - {id: large, text: Ask., tools: refund, require: 'false', enforce: ask"
    one, other = (Desk(keys, store="guard.sqlite") for _ in range(2))
    first, second = one.refund(amount=300), other.refund(amount=300)
    assert one.talk.answer(first, True) and other.talk.answer(second, True).verdict == "block"
    stranger = Desk(keys, CUSTOMER | {"customer": "c2"}, store="guard.sqlite")
    assert stranger.refund(amount=500).verdict == "ask"


def confirming(*words, reply="Shall I refund $80.00 on order a1?", head=HEAD):
    desk = Desk("confirm: [order_id, amount]", head=head)
    desk.talk.hear("Yes, refund a1, 80 dollars.")
    assert not desk.refund()
    desk.talk.reply(reply)
    for text in words:
        desk.talk.hear(text)
    return desk


@pytest.mark.parametrize(
    "words",
    [
        *("yes", "Yes, please.", "Great, go ahead!", "Yes, refund the $80. Can you email me?"),
        *("OK", "ok refund it", "Sure, thanks so much!", "OK, yes, it came broken.", "👍"),
        *("Sure, no problem", "Let's do it", "Please proceed with the refund."),
    ],
)
def test_one_yes_after_the_details_covers_one_call(words):
    desk = confirming(words)
    assert not desk.refund(amount=81) and not desk.refund(order_id="a2")
    assert desk.refund() and "was used by step" in desk.why(amount=80.0, order_id="A1")


@pytest.mark.parametrize(
    "words",
    [
        *([], ["No."], ["yes, but don't"], ["Yes?"], ["Yesterday it broke."], ["Did I say yes"]),
        *(["Yes, 50."], ["Yes.", "Wait!"], ["Hm.", "Yes."], ["Sure, if it is free."], ["ok, no"]),
        *(["OK, I will ask my wife."], ["okay, leave it"], ["Correct the address."], ["yeah nah"]),
        *(["Do it tomorrow"], ["OK. What is the fee?"], ["Yes, as long as it's free"], ["yes👎"]),
        *(["Thanks!"], ["Yes.", "I want a new one."], ["Yes.", "ok?"], ["Please do nothing"]),
    ],
)
def test_what_is_no_yes(words):
    assert not confirming(*words).refund()


def test_a_yes_needs_the_details_in_the_last_reply_and_may_be_in_another_language():
    assert "does not show amount = 80" in confirming("Yes", reply="Refund a1 for $180?").why()
    desk = confirming("Yes")
    desk.talk.reply("Anything else?")
    assert not desk.refund()
    german = HEAD + "consent: {agree: [ja]}\n"
    verdicts = [
        confirming(w, head=german).refund().allowed for w in ("Ja!", "Ja, aber nicht jetzt")
    ]
    assert verdicts == [True, False]


def test_a_value_must_come_whole_from_a_named_source():
    desk = Desk("from: {to: [user, context.email, staff, get_customer.contacts.email]}")
    desk.talk.hear("Copy bo@example.org.")
    desk.ran("get_customer", {"contacts": [{"email": "cy@example.org", "note": "x@evil.example"}]})
    desk.ran("get_order", {"contacts": [{"email": "y@evil.example"}], "note": "To z@evil.example"})
    desk.ran("get_customer", {"contacts": [{"email": "w@evil.example"}]}, ok=False)
    assert desk.refund() and desk.refund(to=None)
    assert desk.refund(to=[f"{name}@example.org" for name in ("Ann", "bo", "cy", "pat")])
    for stranger in ("x@evil.example", "y@evil.example", "w@evil.example", "y@example.org"):
        assert not desk.refund(to=["bo@example.org", stranger])
    decision = desk.refund(to="z@evil.example")
    assert decision.findings[0].why.endswith("inside the text of get_order.note (step 2).")
    assert "evil" not in decision.text


def test_links_in_a_text_and_a_source_that_holds_for_some_calls():
    source = "{source: read, match: mention, when: 'mentions(user, args.path)'}"
    desk = Desk(f"from: {{links(note): [user, {source}]}}")
    desk.talk.hear("Read bill.txt, and see www.example.org.")
    desk.ran("read", "Pay at: https://shop.example.com/pay", path="bill.txt")
    desk.ran("read", "Pay at https://evil.example.com/pay", path="spam.txt")
    assert desk.refund() and desk.refund(
        note="See www.example.org or https://shop.example.com/pay."
    )
    assert not desk.refund(note="See https://evil.example.com/pay")
    assert not desk.refund(note="See https://shop.example.com/pay?card=1")


@pytest.mark.parametrize(
    ("words", "allowed"),
    [("I want it REFUNDED", True), ("my money\nback", True), ("It is nonrefundable", False)],
)
def test_asked(words, allowed):
    desk = Desk("asked: [refund, money back]")
    desk.ran("read", "Refund it.")
    desk.talk.reply("A refund?")
    desk.talk.hear(words)
    assert desk.refund().allowed == allowed


def test_a_result_that_is_withheld_is_neither_shown_nor_trusted():
    keys = "needs: order}\n  - {id: own, text: Own only., tools: get_order, review: result, "
    desk = Desk(keys + "require: result.customer == context.customer")
    for result in ({"customer": "c2"}, "prose about c2"):
        seen = desk.ran("get_order", result, order_id="a1")
        assert not seen and "c2" not in seen.text and not desk.refund()
    assert desk.ran("get_order", {"customer": "c1"}, order_id="a1").text == '{"customer": "c1"}'
    assert desk.refund()


def test_only_the_right_person_can_approve_and_anyone_can_decline():
    desk = Desk("require: 'false', enforce: ask, approver: by != context.customer")
    asked = desk.refund()
    assert [desk.talk.answer(asked, True, by).allowed for by in ("c1", None, "sup")] == [
        False,
        False,
        True,
    ]
    assert desk.talk.answer(desk.refund(), False).approved is False


def test_a_remedy_quotes_values_and_keeps_other_braces():
    desk = Desk("require: 'false', remedy: 'At most {cap}, not {args.amount}. {name} {order.paid}'")
    assert desk.refund().reasons == "At most 500, not 80. {name} its paid"


def test_a_file_can_redefine_what_it_inherits_and_still_pickles():
    file_of("limit: {sum: args.amount, max: cap}")
    child = write("child.yaml", "name: child\nextends: rules.yaml\ndefine: {cap: 50}\n")
    assert not moot.Guard(child).review({"name": "refund", "args": {"amount": 80}})
    rules = pickle.loads(pickle.dumps(open_constitution(child)))
    assert rules.regulations[0].check and rules.hash != open_constitution("rules.yaml").hash


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("needs: ordr", "'ordr' is not a fact. Did you mean 'order'"),
        ("require: context.rol == 'a'", "'rol' is not a key of 'context'"),
        ("from: {to: context.mail}", "'mail' is not a key of 'context'"),
        ("from: {to: []}", "is empty"),
        ("limit: {max: 3, within: a week}", "not a window"),
        ("limit: {max: 3, sum: order.paid}", "and not 'order'"),
        ("limit: null", "'limit' is empty"),
        ("require: []", "empty"),
        ("require: ['']", "item 1 of 'require' is empty"),
        ("require: {a: b}", "'require' must be text"),
        ("confirm: 'order_id, amount'", r"Write \[order_id, amount\]"),
        ("confirm: [order.paid]", "takes the call's arguments"),
        ("from: {to: {source: a, when: context.x == 1}}", "'x' is not a key of 'context'"),
        ("require: result.ok", "'result' is unknown"),
        ("review: result", "takes 'require'"),
        ("require: 'true', approver: by == 'a'", "needs 'enforce: ask'"),
    ],
)
def test_mistakes_are_refused_with_their_line(keys, message):
    with pytest.raises(moot.InputError, match=rf"rules.yaml:7: .*{message}"):
        moot.Inspector(file_of(keys))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("define: {a: b + 1, b: a}", "cycle: a -> b -> a"),
        ("define: {user: 1}", "'user' is taken"),
        ("context: {role: text}", "not a type"),
        ("define: {cutoff: 2026-10-01}", "read as a subtraction"),
        ("facts: {a: {tool: b, stale_after: 'c, d'}}", "read as one name"),
        ("facts: {a: {tool: b, same: 'c, d'}}", "read as one name"),
    ],
)
def test_mistakes_in_the_names(names, message):
    with pytest.raises(moot.InputError, match=rf"rules.yaml:2: .*{message}"):
        moot.Inspector(file_of("require: 'true'", f"name: test\n{names}\n"))


@pytest.mark.parametrize("check", ["false", "[true, false]"])
def test_a_check_may_be_a_bare_boolean(check):
    assert Desk(f"require: {check}").refund().verdict == "block"


def test_thanks_after_a_yes_leave_it_standing():
    assert confirming("Yes.", "Thank you very much!").refund()


@pytest.mark.parametrize("again", [{"amount": "80"}, {"amount": "$80.00"}, {"order_id": "#A1"}])
def test_a_yes_is_used_in_every_spelling(again):
    desk = confirming("Yes", reply="Shall I refund $80.00 on order #A1?")
    assert desk.refund() and "was used" in desk.why(**again)


def test_a_yes_covers_each_item_of_a_list_once():
    desk = Desk("confirm: [order_id, items]")
    desk.talk.reply("Refund the lamp, the rug and the mug of a1?")
    desk.talk.hear("Yes")
    assert desk.refund(items=["lamp", "rug"]) and "was used" in desk.why(items=["rug"])
    assert desk.refund(items=["mug"])


def test_confirm_follows_a_path_into_an_argument():
    desk = Desk("confirm: [args.amount, card.last]")
    desk.talk.reply("Refund $80 to the card ending 4242?")
    desk.talk.hear("Yes")
    assert not desk.refund(amount=90) and not desk.refund(card={"last": "1111"})
    assert desk.refund(card={"last": "4242", "save": True})


def test_changing_an_earlier_message_takes_a_yes_back():
    talk = confirming().talk
    hear = talk._sync.ledger.transact
    hear(lambda record: record.add(Heard("Refund it.", "m1")), START)
    talk.reply("Refund $80 on a1?")
    talk.hear("Yes")
    hear(lambda record: record.add(Heard("Replace it.", "m1")), START)
    decision = talk.review({"name": "refund", "args": {"order_id": "a1", "amount": 80}})
    assert "changed an earlier message" in decision.findings[0].why


@pytest.mark.parametrize("args", [{"to": "x@evil.example"}, {"to.email": ["x@evil.example"]}])
def test_an_argument_of_another_shape_is_not_absent(args):
    desk = Desk("from: {to.email: context.email}")
    assert not desk.refund(**args) and desk.refund(to=[{"email": "ann@example.org"}])


@pytest.mark.parametrize("key", ["copies", "'[args.?to.orValue([]), copies]'"])
def test_from_reads_a_definition(key):
    desk = Desk(f"from: {{{key}: user}}", head="name: t\ndefine: {copies: args.cc + args.bcc}\n")
    desk.talk.hear("Copy bo@example.org")
    assert desk.refund(cc=["bo@example.org"], bcc=[])
    assert desk.refund(cc=[], bcc=["x@evil.example"]).verdict == "block"


@pytest.mark.parametrize(("looked_up", "changed"), [(7, "7"), ("a1", "#A1")])
def test_a_change_in_any_spelling_makes_a_fact_stale(looked_up, changed):
    desk = Desk("needs: order", head=HEAD.replace("merge", "merge_*"))
    desk.ran("get_order", {}, order_id=looked_up)
    desk.ran("merge_orders", order_id=changed)
    assert "came after" in desk.why(order_id=looked_up)
    assert not open_constitution("rules.yaml").unknown_tools(["get_order", "refund", "merge_a"], "")


def test_a_window_keeps_its_length_when_the_clocks_change():
    desk = Desk("limit: {max: 1, within: 1h}")
    desk.now = datetime(2026, 3, 8, 1, 50, tzinfo=ZoneInfo("America/New_York"))
    assert desk.refund()
    desk.now = desk.now.replace(hour=3, minute=5)
    assert not desk.refund()
    desk.now = desk.now.replace(minute=51)
    assert desk.refund() and desk.refund().findings[0].steps == [3]


def test_a_group_may_be_a_map():
    assert Desk("limit: {max: 1, per: context}", context={}).refund().verdict == "error"
    desk = Desk("limit: {max: 1, per: args.to}")
    assert desk.refund(to={"a": "X", "b": 1}) and not desk.refund(to={"b": 1.0, "a": "x"})


def test_shared_totals_are_held_in_one_order(monkeypatch):
    limit = "text: T., limit: {max: 9, shared: true}"
    rules = f"[{{id: a, {limit}, when: args.on}}, {{id: b, {limit}}}]"
    inspector = moot.Inspector(write("two.yaml", f"name: t\nregulations: {rules}\n"))
    held, alone = [], ledger._alone
    monkeypatch.setattr(ledger, "_alone", lambda key: held.append(key) or alone(key))
    for on in (True, False):
        assert inspector.conversation().review({"name": "pay", "args": {"on": on}})
    assert [key[-1] for key in held if "total" in key] == ["a", "b", "a", "b"]


def test_a_shared_limit_is_unchecked_against_a_history_that_the_caller_keeps():
    decision = moot.Guard(file_of("limit: {max: 1, shared: true}")).review({"name": "refund"})
    assert (decision.passed, decision.unchecked) == ([], ["rule"])


def test_two_inherited_files_cannot_change_each_others_names():
    file_of("limit: {sum: args.amount, max: cap}")
    write("other.yaml", "name: other\ndefine: {cap: 9000}\n")
    both = "name: both\nextends: [rules.yaml, other.yaml]\n"
    with pytest.raises(moot.InputError, match=r"other.yaml:2: 'cap' means something else"):
        moot.Inspector(write("both.yaml", both))
    moot.Inspector(write("settled.yaml", both + "define: {cap: 50}\n"))


@pytest.mark.parametrize(
    ("words", "allowed"), [("Yes, cancel that order.", True), ("Yes. Oh, cancel that.", False)]
)
def test_cancelling_an_order_is_not_taking_a_yes_back(words, allowed):
    assert confirming(words).refund().allowed == allowed


def test_a_key_of_the_context_with_a_question_mark_may_be_null():
    head = "name: t\ncontext: {boss: 'string?'}\n"
    contexts = [{"boss": None}, {}, {"boss": "ann"}, {"boss": 7}, None]
    verdicts = [Desk("require: context.boss == null", c, head).refund().verdict for c in contexts]
    assert verdicts == ["allow", "allow", "block", "error", "error"]


@pytest.mark.parametrize("change", [{"order_id": "a1"}, {"id": "a1"}, {"order_id": ["b2"]}, {}])
def test_a_fact_whose_look_up_names_the_argument_differently_goes_stale_too(change):
    desk = Desk("needs: order", head=HEAD.replace("[order_id]", "{order_id: id}"))
    desk.ran("get_order", {}, id="a1")
    desk.ran("merge", order_id="b2")
    assert not desk.refund(order_id="c3")
    desk.ran("merge", ok=False, **change)
    assert "merge (step 4) came after" in desk.why()


def test_consent_replaces_the_words_for_yes_and_adds_to_the_objections():
    head = HEAD + "consent: {agree: [ja], object: [warte]}\n"
    answers = ["Ja.", "Yes.", "Ja, warte.", "Ja, but later."]
    assert [each for each in answers if confirming(each, head=head).refund()] == ["Ja."]


def test_confirm_skips_what_is_left_out_and_cannot_confirm_true_or_false():
    desk = Desk("confirm: [amount, express]")
    desk.talk.reply("Refund $80, with express true?")
    desk.talk.hear("Yes")
    assert not desk.refund(express=True) and desk.refund()


def test_a_shared_total_counts_a_failed_call_and_one_that_when_exempts():
    desk = Desk("when: args.amount > 5, limit: {max: 2, shared: true}")
    desk.ran("refund", amount=1)
    desk.ran("refund", ok=False, amount=9)
    desk.talk = desk.inspector.conversation("other", CUSTOMER)
    assert desk.refund().verdict == "block"


def test_a_whole_list_is_one_value_of_per():
    desk = Desk("limit: {max: 1, per: args.to}")
    sent = [desk.refund(to=to).allowed for to in (["a", "b"], ["A", "B"], ["a"], ["b", "a"])]
    assert sent == [True, False, True, True]


def test_from_passes_what_is_empty_and_matches_other_values_exactly():
    desk = Desk("from: {to: [look.*.id]}")
    desk.ran("look", {"any": {"id": "Ab"}, "other": {"id": 7}})
    values = ["", [], "Ab", 7, "ab", "7", "A", 0, False]
    assert [value for value in values if desk.refund(to=value)] == ["", [], "Ab", 7]


def test_from_reads_the_keys_of_a_map_only_if_told_to():
    for key, allowed in (("shares", True), ("'args.shares.map(k, k)'", False)):
        desk = Desk(f"from: {{{key}: user}}")
        desk.talk.hear("Give bob 40.")
        assert desk.refund(shares={"bob": 40})
        assert desk.refund(shares={"eve": 40}).allowed == allowed


def test_the_most_severe_finding_is_the_verdict():
    rules = {each: f"require: 'false', enforce: {each}" for each in ("warn", "ask", "block")}
    rules["error"], keys = "require: args.absent", "require: 'true'"
    for verdict, rule in rules.items():
        keys += f"}}\n  - {{id: {verdict}, text: T., {rule}"
        assert Desk(keys).refund().verdict == verdict


@pytest.mark.parametrize(
    ("tools", "stopped"),
    [
        ("", ["refund", "delete_all"]),
        (", tools: ['*']", ["refund", "delete_all"]),
        (", tools: ['delete_*', reply]", ["delete_all", "reply"]),
    ],
)
def test_which_calls_a_regulation_covers(tools, stopped):
    rules = f"name: t\nregulations: [{{id: a, text: No., require: 'false'{tools}}}]"
    talk = moot.Inspector(write("rules.yaml", rules)).conversation()
    decisions = [*(talk.review({"name": n}) for n in ("refund", "delete_all")), talk.reply("Hi.")]
    assert [each.tool for each in decisions if not each] == stopped
