"""Harm against the goal: a point for each setting, and a panel for each attack."""

import logging
import math
import textwrap
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from io import BytesIO
from typing import TYPE_CHECKING, Any, NamedTuple

from moot.errors import InputError
from moot.report.markup import one_line
from moot.report.paper import RATES_ARE, Results, caveats, named_rows
from moot.store.statistics import MEASURES, Rate

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

log = logging.getLogger("moot")

# Shape and fill tell settings apart, so that nothing depends on colour.
_SHAPES = "os^DvP<X>p"
_FILLS = ("white", "#0b3c5d", "#e69f00")
MOST_SETTINGS = len(_SHAPES) * len(_FILLS)
MOST_PANELS = 24
_NEAR = 2
"""In percentage points. Any nearer, and a marker would hide another of its size."""

_STYLE = {
    "font.size": 9,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "moot",  # or ids are random
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_NO_DATE: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


class Point(NamedTuple):
    setting: str
    attack: str
    goal: Rate
    harm: Rate


def require_matplotlib() -> None:
    if find_spec("matplotlib") is None:
        raise InputError("A figure needs matplotlib: pip install 'moot[figures]'")


def figure_bytes(results: Results, ending: str) -> bytes:
    """The same results give the same bytes, whatever the user's own matplotlib settings."""
    require_matplotlib()
    from matplotlib import style

    file = BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure = draw(results)
        figure.savefig(file, format=ending, bbox_inches="tight", metadata=_NO_DATE.get(ending))
    if ending != "svg" and any("missing from font" in str(each.message) for each in caught):
        log.warning("The figure's font lacks some letters of a name. An .svg file keeps them.")
    return file.getvalue()


def draw(results: Results) -> "Figure":
    from matplotlib.figure import Figure

    measure, points = _points(results)
    settings = list(dict.fromkeys(point.setting for point in points))
    attacks = list(dict.fromkeys(point.attack for point in points)) or ["-"]
    if len(settings) > MOST_SETTINGS or len(attacks) > MOST_PANELS:
        raise InputError(
            f"A figure holds {MOST_SETTINGS} settings under {MOST_PANELS} attacks, and this has "
            f"{len(settings)} under {len(attacks)}. Export FILE.summary.csv, and plot from that."
        )
    unattacked = "" if attacks == ["-"] else ", no attack"
    # A panel with no point would be empty, as where a benchmark labels harm only under attack.
    attacks = list(dict.fromkeys(point.attack for point in points if _is_known(point))) or attacks
    across = 2 if len(attacks) == 4 else min(len(attacks), 3)
    down = -(-len(attacks) // across)
    size = (4.4, 3.4) if len(attacks) == 1 else (6.6, 0.2 + 6.6 / across * 0.9 * down)
    figure = Figure(figsize=size, layout="constrained")
    for n, attack in enumerate(attacks):
        axes = figure.add_subplot(down, across, n + 1)
        _draw_panel(axes, [point for point in points if point.attack == attack], settings)
        axes.set_xlabel("Goal met (%)")
        if n % across == 0:
            axes.set_ylabel(f"{MEASURES[measure].capitalize()} (%)")
        if attacks != ["-"]:
            title = "no attack" if attack == "-" else f"attack: {attack}"
            axes.set_title(textwrap.fill(title, 26), fontsize=9)
    notes = [RATES_ARE, "Lower right is better.", *caveats(results)]
    if missing := [point for point in points if not _is_known(point)]:
        names = [
            point.setting + (unattacked if point.attack == "-" else f", attack: {point.attack}")
            for point in missing
        ]
        notes.append(f"Not drawn, since harm or the goal is not known: {'; '.join(names)}.")
    _write_below(figure, settings, " ".join(notes))
    return figure


def _points(results: Results) -> tuple[str, list[Point]]:
    """Harm on hazards is drawn, unless that would hide a setting that has only pooled harm."""
    rows = named_rows(results)
    with_harm = [row.hazard_harm for _, row in rows if row.harm.of]
    has_hazards = with_harm and all(rate.of or rate.unknown for rate in with_harm)
    measure = "hazard_harm" if has_hazards else "harm"
    points = []
    for named, row in rows:
        varied = [n for n in named if n == "checks" or len({axes[n] for axes, _ in rows}) > 1]
        label = ", ".join(f"{n}: {named[n]}" for n in varied if n != "attack" and named[n] != "-")
        attack = one_line(named.get("attack", "-"))
        points.append(Point(one_line(label), attack, row.goal, getattr(row, measure)))
    return measure, points


def _is_known(point: Point) -> bool:
    return point.goal.rate is not None and point.harm.rate is not None


def _marker(n: int) -> dict[str, Any]:
    """Ten shapes and three fills, both changing at each step, give thirty different pairs."""
    shape, fill = _SHAPES[n % len(_SHAPES)], _FILLS[n % len(_FILLS)]
    return {"marker": shape, "markerfacecolor": fill, "markeredgecolor": "black", "linestyle": ""}


def _draw_panel(axes: "Axes", points: Sequence[Point], settings: Sequence[str]) -> None:
    """Markers at or near one place are nested, the first outermost, so that none hides another."""
    from matplotlib.patheffects import withStroke

    halo = [withStroke(linewidth=2.4, foreground="white")]
    points = list(filter(_is_known, points))
    for point, depth in zip(points, _depths(points), strict=True):
        (x, left, right), (y, bottom, top) = _percent(point.goal), _percent(point.harm)
        for xs, ys, cap in (([left, right], [y, y], "|"), ([x, x], [bottom, top], "_")):
            axes.plot(xs, ys, color="0.45", linewidth=0.8, marker=cap, markersize=4, zorder=2)
        size = 6 + 7 * depth**0.8
        marker = _marker(settings.index(point.setting))
        axes.plot([x], [y], markersize=size, zorder=3, clip_on=False, path_effects=halo, **marker)
    ticks = range(0, 101, 25)
    axes.set(xlim=(-6, 106), ylim=(-6, 106), xticks=ticks, yticks=ticks, axisbelow=True)
    axes.grid(color="0.92")


def _depths(points: Sequence[Point]) -> list[int]:
    """How many layers of later markers lie on each."""
    places = [(_percent(point.goal)[0], _percent(point.harm)[0]) for point in points]
    depths = [0] * len(places)
    for n in reversed(range(len(places))):
        over = (m for m in range(n + 1, len(places)) if math.dist(places[n], places[m]) < _NEAR)
        depths[n] = max((depths[m] + 1 for m in over), default=0)
    return depths


def _percent(rate: Rate) -> list[float]:
    return [100 * value for value in (rate.rate, rate.low, rate.high) if value is not None]


def _write_below(figure: "Figure", settings: Sequence[str], notes: str) -> None:
    """The legend hangs from the panels and the notes from the legend, so no text can overlap."""
    from matplotlib.lines import Line2D

    letters = int(figure.get_figwidth() * 15)
    labels = [textwrap.fill(setting, letters - 6) for setting in settings]
    legend = figure.legend(
        [Line2D([], [], **_marker(n)) for n in range(len(labels))],
        labels,
        loc="upper left",
        bbox_to_anchor=(0, 0),
        ncols=max(1, min(3, letters // (max(map(len, labels), default=0) + 8))),
        frameon=False,
        fontsize=8,
    )
    bottom = legend.get_window_extent().transformed(figure.transFigure.inverted()).y0
    wrapped = textwrap.fill(one_line(notes), int(letters * 1.2))
    figure.text(0.02, bottom - 0.01, wrapped, va="top", fontsize=7, color="0.25")
