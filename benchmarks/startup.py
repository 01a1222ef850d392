"""How long the first things that a user types take. The embedded model must be on disk."""

from statistics import median

from measuring import MOOT, measure

for line, rounds in {
    "--help": 9,
    "lint medicine": 9,
    "run medicine --case expired-melatonin --compare": 3,
}.items():
    costs = [measure([*MOOT, *line.split()]) for _ in range(rounds)]
    memory = max(cost.megabytes for cost in costs)
    print(f"moot {line}: {median(cost.wall for cost in costs):.2f} s, {memory:,.0f} MB")
