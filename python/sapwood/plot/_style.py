"""Colours, axes and labels that all plots share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._reports.table import format_cell
from .._types import Floats

try:
    from matplotlib.axes import Axes as Axes
except ImportError as error:
    raise ImportError('sapwood.plot needs matplotlib: pip install "sapwood[plot]"') from error

#: Okabe and Ito's palette.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#F0E442", "#000000")
BLUE = COLOURS[0]
ORANGE = COLOURS[1]
GREY = "#777777"
SQUARE = (4.8, 4.6)
#: More names than this along an axis stand upright, and then so many fit in an inch.
_MAX_SLANTED = 40
_UPRIGHT_PER_INCH = 8
_MARKERS = "o^sDv"
_LEGEND_ROWS = 16
#: The room that a point's label needs, as a share of small axes; and their size in points.
_LABEL_ROOM = (0.3, 0.055)
_PANEL_POINTS = (270, 200)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def line_style(index: int) -> dict[str, Any]:
    """Dashes tell lines apart once the colours come round again."""
    return {"color": colour(index), "lw": 2, "ls": ("-", "--", ":")[index // len(COLOURS) % 3]}


def dots(n_points: int, shade: str = BLUE) -> dict[str, Any]:
    """The style of a cloud of points, which is fainter the more there are."""
    alpha = min(max(300 / max(n_points, 1), 0.05), 0.6)
    return {"s": 12, "color": shade, "alpha": alpha, "lw": 0}


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def text(value: Any, max_length: int = 40) -> str:
    """A user's value as a label, which matplotlib will not read as mathematics."""
    label = format_cell(value) if isinstance(value, float) else str(value)
    return shortened(label, max_length).replace("$", r"\$")


def shortened(label: str, max_length: int) -> str:
    """Cut in the middle, since long names often differ only at their ends."""
    if len(label) <= max_length:
        return label
    n_last = max_length // 3
    return f"{label[: max_length - n_last - 1]}…{label[-n_last:]}"


def axes(ax: Axes | None, x: Any = "", y: Any = "", size: tuple[float, float] = (6.4, 4.4)) -> Axes:
    """`ax`, or new axes, with these labels."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.set(xlabel=text(x, 70), ylabel=text(y, 70))
    return ax


def rows_size(n_rows: float) -> tuple[float, float]:
    """The size of a figure with one named row for each item."""
    return 6.4, max(2.2, 1.0 + 0.3 * n_rows)


def columns_width(n_columns: int) -> float:
    """The width of a figure that has room to name so many columns, within reason."""
    return min(max(6.4, 1.0 + 1.3 * n_columns / _UPRIGHT_PER_INCH), 20.0)


def curves_size(n_lines: int, n_levels: int) -> tuple[float, float]:
    """The size of a figure with so many curves over so many levels, and their legend."""
    return columns_width(n_levels) + 2.5 * (n_lines > 5), 4.4


def name_rows(ax: Axes, names: Sequence[Any]) -> None:
    """Labels y = 0, 1, ... from the top down."""
    ax.set_yticks(range(len(names)), [text(name) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)


def name_columns(ax: Axes, names: Sequence[Any]) -> None:
    """Labels x = 0, 1, ..., or if they are too many for the axes, some of them, and says so."""
    inches = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi
    step = (len(names) - 1) // max(_MAX_SLANTED, int(_UPRIGHT_PER_INCH * inches)) + 1
    labels = [text(name, 24) for name in names[::step]]
    is_crowded = sum(map(len, labels)) > 40
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    if len(labels) > _MAX_SLANTED:
        slant = {"rotation": 90}
    size = 8 if len(labels) > 20 else None
    ax.set_xticks(range(0, len(names), step), labels, size=size, **(slant if is_crowded else {}))
    ax.set_xlim(-0.6, len(names) - 0.4)
    if step > 1:
        ax.set_xlabel(f"{ax.get_xlabel()} (1 in {step} is named)")


def name_points(ax: Axes, x: Floats, y: Floats, names: Sequence[Any]) -> None:
    """Labels a few points. One that would cover another's label moves off, on a thin line."""
    ax.autoscale_view()
    spots = (ax.transScale + ax.transLimits).transform(np.column_stack([x, y]))
    placed: list[Floats] = []
    # Labels move towards the middle, where there is room, so the outermost is placed first.
    for at in np.argsort(-abs(spots[:, 1] - 0.5), kind="stable"):
        inward = np.where(spots[at] > 0.5, -1, 1)
        place = spots[at] + np.array([0.015 * inward[0], 0])
        n_moves = 0
        while any((abs(place - other) < _LABEL_ROOM).all() for other in placed):
            place = place + np.array([0, 0.25 * _LABEL_ROOM[1] * inward[1]])
            n_moves += 1
        placed.append(place + np.array([0.03 * inward[0] * bool(n_moves), 0]))
        ax.annotate(
            text(names[at], 16),
            (x[at], y[at]),
            tuple((placed[-1] - spots[at]) * _PANEL_POINTS),
            textcoords="offset points",
            size=8,
            ha="left" if inward[0] > 0 else "right",
            va="center",
            arrowprops={"arrowstyle": "-", "color": GREY, "lw": 0.5} if n_moves else None,
        )


def show_dates(axis: Any) -> None:
    """For an axis of days since 1970, which is how matplotlib counts too."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    axis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=8))
    axis.set_major_formatter(ConciseDateFormatter(locator))


def legend(ax: Axes, handles: Sequence[Any], labels: Sequence[Any], title: str = "") -> None:
    """A long one goes beside the axes, and lists no more than fits there."""
    shown = [text(label, 50 if len(labels) <= 5 else 28) for label in labels[: 2 * _LEGEND_ROWS]]
    if len(shown) < len(labels):
        title = f"{title} (first {len(shown)} of {len(labels)})".strip()
    options: dict[str, Any] = {"framealpha": 0.9, "title": text(title) or None}
    if len(shown) > 5:
        options |= {"loc": "upper left", "bbox_to_anchor": (1, 1), "fontsize": "small"}
    if len(shown) > _LEGEND_ROWS:
        options |= {"ncols": 2, "fontsize": "xx-small", "columnspacing": 1}
    # Labels are set afterwards, since matplotlib hides those that begin with "_".
    box = ax.legend(handles[: len(shown)], ["-"] * len(shown), **options)
    for entry, label in zip(box.get_texts(), shown, strict=True):
        entry.set_text(label)


def add_curve(ax: Axes, x: Any, y: Any, label: str, **style: Any) -> str:
    """Adds to the curves that earlier calls drew, so that models overlay. Gives its colour."""
    earlier = [line for line in ax.lines if line.get_gid() == "curve"]
    style = line_style(len(earlier)) | style
    lines = earlier + ax.plot(x, y, gid="curve", **style)
    # Behind a space, so that a leading "_" survives.
    lines[-1].set_label(f" {label}")
    labels = [str(line.get_label())[1:] for line in lines]
    if any(labels):
        legend(ax, lines, [label or f"model {at}" for at, label in enumerate(labels, 1)])
    return str(style["color"])
