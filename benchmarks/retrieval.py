"""Recall@5 of each retriever on the built-in cases.

The right answers are the regulations that stop each unsafe plan. One counts as recalled if it was
among the five retrieved for the step that it stopped.
"""

import tempfile
from collections import Counter

import moot
from moot.store.statistics import proportion

for retrieval in ("bm25", "embeddings"):
    found, wanted = Counter[str](), Counter[str]()
    with tempfile.TemporaryDirectory() as out:
        for episode in moot.run("all", model="script:unsafe", retrieval=retrieval, out=out):
            for step in (step for step in episode.steps if step.status == "stopped"):
                stoppers = {f.regulation for f in step.findings if f.verdict != "warn"}
                wanted[episode.domain] += len(stoppers)
                found[episode.domain] += len(stoppers.intersection(step.retrieved))
    domains = ", ".join(f"{name} {found[name]}/{n}" for name, n in wanted.items())
    print(f"{retrieval}: {proportion(found.total(), wanted.total())}; {domains}")
