"""The speed-up from --executor ray on this machine's cores, start-up included and apart."""

from measuring import measure, model_server, moot_run

EPISODES = 1500

with model_server(0) as server:
    for executor in ("local", "ray"):
        start, whole = (
            measure([*moot_run(n, 32), "--executor", executor], **server).wall
            for n in (8, EPISODES)
        )
        print(
            f"{executor}: {EPISODES:,} episodes in {whole:.1f} s, of which start-up {start:.1f} s"
        )
