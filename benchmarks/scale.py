"""Ten times the episodes: how time and memory grow."""

from measuring import measure, model_server, moot_run

with model_server(0) as server:
    small, large = (measure(moot_run(episodes, 16), **server) for episodes in (2_000, 20_000))
for episodes, cost in {"2,000": small, "20,000": large}.items():
    print(
        f"{episodes} episodes: {cost.wall:.0f} s, {cost.cpu:.0f} s of CPU, {cost.megabytes:.0f} MB"
    )
print(
    f"time x{large.wall / small.wall:.1f}, CPU x{large.cpu / small.cpu:.1f}, "
    f"memory x{large.megabytes / small.megabytes:.2f}"
)
