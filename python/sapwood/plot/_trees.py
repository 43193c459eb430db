"""The tree diagram, the pruning curve, and a forest's convergence."""

import textwrap
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgb

from .._report import count
from ._style import BLUE, GREY, ORANGE, Axes, axes, colour, legend, text, tuned


def tree(model: Any, *, max_depth: int | None = 4, ax: Axes | None = None) -> Axes:
    """A fitted tree, down to `max_depth`. Rows that meet a node's condition go left."""
    view = tuned(model)._view()
    shown = dict(view.down_to(max_depth))
    tips = [
        index
        for index, node in shown.items()
        if not any(child in shown for child in node["children"])
    ]
    across = {index: float(position) for position, index in enumerate(tips)}
    for index in reversed(shown):
        across.setdefault(
            index, sum(across.get(child, 0) for child in shown[index]["children"]) / 2
        )
    depth = max(node["depth"] for node in shown.values())
    ax = axes(ax, size=(min(max(5, 1.35 * len(tips)), 40), min(1.6 + 1.1 * depth, 30)))
    inches = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi / len(tips)
    size = float(np.clip(10 * inches, 4, 9))
    means = [node["outputs"][0] for node in shown.values()]
    for index, node in shown.items():
        label = f"{view.fitted(node)}\n{count(node['rows'], 'row')}"
        if index not in tips:
            label = view.nodes[node["children"][0]]["rule"]
            for child, answer in zip(node["children"], ("yes", "no"), strict=True):
                ax.plot(
                    [across[index], across[child]],
                    [-node["depth"], -node["depth"] - 1],
                    color=GREY,
                    lw=1,
                )
                if index == 0:
                    box = {"fc": "white", "ec": "none", "pad": 1}
                    ax.text(
                        (across[0] + across[child]) / 2,
                        -0.5,
                        answer,
                        size=size,
                        ha="center",
                        va="center",
                        bbox=box,
                    )
        elif node["children"]:
            label += "\n…"
        if view.schema.classes:
            fill = 0.6 + 0.4 * np.array(to_rgb(colour(int(np.argmax(node["outputs"])))))
        else:
            fill = colormaps["Blues"](
                0.05 + 0.45 * (node["outputs"][0] - min(means)) / (np.ptp(means) or 1)
            )
        lines = [
            part
            for line in label.split("\n")
            for part in textwrap.wrap(line, 16 if index in tips else 24, max_lines=4)
        ]
        box = {"boxstyle": "round,pad=0.35", "fc": fill if index in tips else "white", "ec": GREY}
        ax.text(
            across[index],
            -node["depth"],
            text("\n".join(lines), 200),
            size=size,
            ha="center",
            va="center",
            bbox=box,
        )
    ax.set(xlim=(-0.6, len(tips) - 0.4), ylim=(-depth - 0.4, 0.35))
    ax.set_axis_off()
    return ax


def pruning_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """The error of each subtree against its leaves; cross-validated too, if the tree has `cv`."""
    table, ax = model.cp_table_, axes(ax, "leaves", "error relative to the root")
    leaves = table["n_splits"] + 1
    style: dict[str, Any] = {"marker": "o", "ms": 4} if len(leaves) < 60 else {}
    handles, labels = ax.plot(leaves, table["rel_error"], color=BLUE, **style), ["training"]
    if "cv_error" in table:
        errors, margins = table["cv_error"], table["cv_std_error"]
        handles += ax.plot(leaves, errors, color=ORANGE, **style)
        ax.fill_between(leaves, errors - margins, errors + margins, color=ORANGE, alpha=0.2, lw=0)
        handles.append(ax.axhline((errors + margins)[errors.argmin()], color=GREY, ls=":"))
        labels += ["cross-validated", "least plus one standard error"]
    if leaves[-1] > 50:
        ax.set_xscale("log")
    else:
        ax.locator_params(axis="x", integer=True)
    legend(ax, handles, labels)
    return ax


def oob_error(forest: Any, *, ax: Axes | None = None) -> Axes:
    """A forest's out-of-bag error against its number of trees."""
    curve = forest.oob_error_curve_
    ax = axes(
        ax,
        "trees",
        "out-of-bag error rate" if hasattr(forest, "classes_") else "out-of-bag mean squared error",
    )
    ax.plot(np.arange(1, len(curve) + 1), curve, color=BLUE)
    return ax
