"""Choosing the embedded model's words for it.

Rounding differs between CPUs, and moves the 135M model's logits by a few tenths. A test may rest
on the model's own choice only where that wins by 2 or more. For any other, dictate the reply.
"""

from collections import OrderedDict, defaultdict

from moot.models.embedded import engine


def dictate(monkeypatch, source, *texts):
    """The next replies are these, if their grammars allow. The real network still reads them."""
    running, choose = engine.engine_for(source.removeprefix("local:")), engine._Reply.choose
    tokenizer, text_of = running.vocabulary.tokenizer, defaultdict(iter(texts).__next__)

    def favouring_the_text(reply, logits):
        text, written = text_of[reply], tokenizer.decode_str(reply.tokens)
        assert text.startswith(written)
        token, *_ = running.vocabulary.encode(text[len(written) :]) or [tokenizer.eos_token]
        favoured = logits.copy()
        favoured[token] += 1000
        choose(reply, favoured)

    monkeypatch.setattr(engine._Reply, "choose", favouring_the_text)
    # Replies are remembered by prompt, and these must not mix with those of other tests.
    monkeypatch.setattr(running, "_memo", OrderedDict())
