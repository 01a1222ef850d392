"""Which regulations need what a host that sees only calls, such as a proxy, never hears."""

from moot.records.trajectory import REPLY
from moot.rules.clauses.provenance import From
from moot.rules.clauses.require import Needs
from moot.rules.constitution import Regulation
from moot.rules.reads import CALL_LISTS

_WORDS, _REPLIES = "the user's words", "the agent's replies"


def caveat(regulation: Regulation) -> str:
    """What the regulation lacks there, and what happens in its place. Empty if it lacks nothing."""
    unseen = "Replies are never seen, so it is not enforced on them."
    if regulation.tools == [REPLY]:
        return unseen
    sentences = [unseen] if regulation.covers(REPLY) else []
    if needs := " and ".join(_needs(regulation)):
        outcome = "a person is asked about the call"
        if regulation.enforce == "warn":
            outcome = "the call draws a warning"
        elif regulation.review == "result":
            outcome = "the result is withheld"
        sentences.append(f"It needs {needs}. Where they would decide, {outcome}.")
    elif _counts_steps(regulation):
        sentences.append("It counts or orders all earlier steps, and replies are not among them.")
    elif not regulation.check:
        sentences.append("It is prose, and a judge sees only the calls and their results.")
    return " ".join(sentences)


def _counts_steps(regulation: Regulation) -> bool:
    rule = regulation.rule
    reads = rule.reads_of(*(check for _, check in rule.checks))
    return (reads.counts or reads.ordered) and any(reads.sees(v, REPLY) for v in CALL_LISTS)


def _needs(regulation: Regulation) -> list[str]:
    rule, vocabulary = regulation.rule, regulation.vocabulary
    origins = [o for clause in rule.clauses if isinstance(clause, From) for o in clause.origins]
    checks = [check for _, check in rule.checks] + [o.when for o in origins if o.when]
    named = {name for check in checks for name in check.reads.variables}
    used = rule.names.used_by(named | {c.fact for c in rule.clauses if isinstance(c, Needs)})
    checks += [rule.names.defined(name) for name in used if name in vocabulary.define]
    facts = [vocabulary.facts[name] for name in used if name in vocabulary.facts]
    confirms = regulation.confirm is not None
    words = (
        confirms
        or regulation.asked
        or {"user", "user_messages"} & {*used}
        or any(origin.source.source == "user" for origin in origins)
    )
    replies = (
        confirms
        or (regulation.limit and regulation.covers(REPLY))
        or any(map(rule.names.holding_replies, checks))
        or any(origin.tool == REPLY for origin in origins)
        or any(fact.rests_on_replies for fact in facts)
    )
    return [_WORDS] * bool(words) + [_REPLIES] * bool(replies)
