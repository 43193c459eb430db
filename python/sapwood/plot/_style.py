"""Colours, axes and labels that all plots share."""

from collections.abc import Sequence
from typing import Any

from .._table import format_cell

try:
    from matplotlib.axes import Axes as Axes
except ImportError as error:
    raise ImportError('sapwood.plot needs matplotlib: pip install "sapwood[plot]"') from error

#: Okabe and Ito's palette.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#F0E442", "#000000")
BLUE, ORANGE, GREY = COLOURS[0], COLOURS[1], "#777777"
_MARKERS = "o^sDv"


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def line_style(index: int) -> dict[str, Any]:
    """Dashes tell lines apart once the colours come round again."""
    return {"color": colour(index), "lw": 2, "ls": ("-", "--", ":")[index // len(COLOURS) % 3]}


def tuned(model: Any) -> Any:
    """The model itself, or the best of a search."""
    return getattr(model, "best_estimator_", model)


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def text(value: Any, most: int = 40) -> str:
    """A user's value as a label, which matplotlib will not read as mathematics."""
    label = format_cell(value) if isinstance(value, float) else str(value)
    return (label if len(label) <= most else label[: most - 1] + "…").replace("$", r"\$")


def axes(ax: Axes | None, x: Any = "", y: Any = "", size: tuple[float, float] = (6.4, 4.4)) -> Axes:
    """`ax`, or new axes, with these labels."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.set(xlabel=text(x, 70), ylabel=text(y, 70))
    return ax


def rows_size(n_rows: int) -> tuple[float, float]:
    """The size of a figure with one named row for each item."""
    return 6.4, max(2.2, 1.0 + 0.3 * n_rows)


def name_rows(ax: Axes, names: Sequence[Any]) -> None:
    """Labels y = 0, 1, ... from the top down."""
    ax.set_yticks(range(len(names)), [text(name) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)


def legend(ax: Axes, handles: Sequence[Any], labels: Sequence[Any]) -> None:
    # Labels are passed outright, since matplotlib hides those that it finds to begin with "_".
    beside: dict[str, Any] = (
        {"loc": "upper left", "bbox_to_anchor": (1, 1)} if len(labels) > 5 else {}
    )
    box = ax.legend(handles, ["-"] * len(labels), framealpha=0.9, **beside)
    for entry, label in zip(box.get_texts(), labels, strict=True):
        entry.set_text(text(label))
