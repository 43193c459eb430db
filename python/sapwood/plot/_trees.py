"""The tree diagram, and the error of trees against their size or number."""

import textwrap
from typing import Any, Literal

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgb

from .. import _parameters as p
from .._models.boosting_rules import LOSS_NAMES
from .._reports.report import count
from ._models import having
from ._style import BLUE, GREY, ORANGE, Axes, axes, colour, legend, shortened, text

#: The nodes that are drawn, by their number in the tree.
Nodes = dict[int, dict[str, Any]]
_MAX_TIPS = 20


def tree(
    model: Any, *, max_depth: int | Literal["auto"] | None = "auto", ax: Axes | None = None
) -> Axes:
    """A tree as a diagram. Rows that meet a node's condition go left.

    Parameters
    ----------
    model : DecisionTreeClassifier or DecisionTreeRegressor
        The fitted tree.
    max_depth : int, "auto" or None, default "auto"
        The deepest level to draw; None is all. "auto" goes as deep as 20 boxes in a row allow.
    ax

    Examples
    --------
    >>> ax = sw.plot.tree(sw.DecisionTreeClassifier().fit(*sw.datasets.load_olive()))
    """
    p.checked("max_depth", max_depth, p.integer(0), p.one_of("auto"), p.NONE)
    model = having(model, "_view", "one of sapwood's decision trees")
    deepest = _deepest_that_fits(model) if max_depth == "auto" else max_depth
    view = model._view(deepest)
    shown: Nodes = dict(view.down_to(deepest))
    tips = [index for index, node in shown.items() if not shown.keys() & node["children"]]
    across = {index: float(position) for position, index in enumerate(tips)}
    for index in reversed(shown):
        if index not in across:
            across[index] = sum(across[child] for child in shown[index]["children"]) / 2
    depth = max(node["depth"] for node in shown.values())
    ax = axes(ax, size=(min(max(5, 1.35 * len(tips)), 40), min(1.6 + 1.1 * depth, 30)))
    inches = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi / len(tips)
    size = float(np.clip(10 * inches, 4, 9))
    style: dict[str, Any] = {"size": size, "ha": "center", "va": "center"}
    fills = _fills(shown, tips, bool(view.schema.classes))
    for index, node in shown.items():
        height = -node["depth"]
        if index in fills:
            more = "\n…" if node["children"] else ""
            label = _wrapped(f"{view.fitted(node)}\n{count(node['rows'], 'row')}{more}", 18)
        else:
            label = _wrapped(view.nodes[node["children"][0]]["rule"], 26)
            for child, answer in zip(node["children"], ("yes", "no"), strict=True):
                ends = [across[index], across[child]]
                ax.plot(ends, [height, height - 1], color=GREY, lw=1)
                if index == 0:
                    plain = {"fc": "white", "ec": "none", "pad": 1}
                    ax.text(sum(ends) / 2, -0.5, answer, bbox=plain, **style)
        box = {"boxstyle": "round,pad=0.35", "fc": fills.get(index, "white"), "ec": GREY}
        ax.text(across[index], height, label, bbox=box, **style)
    ax.set(xlim=(-0.6, len(tips) - 0.4), ylim=(-depth - 0.4, 0.35))
    ax.set_axis_off()
    return ax


def _deepest_that_fits(model: Any) -> int:
    for depth in range(1, _MAX_TIPS):
        # Each split adds two nodes and one tip.
        if (len(dict(model._view(depth).down_to(depth))) + 1) // 2 > _MAX_TIPS:
            return depth - 1
    return _MAX_TIPS - 1


def _fills(shown: Nodes, tips: list[int], classifies: bool) -> dict[int, Any]:
    """Each tip's colour: a tint of its class's, or a blue that deepens with its mean."""
    outputs = np.array([shown[index]["outputs"] for index in tips])
    if classifies:
        fills = [0.6 + 0.4 * np.array(to_rgb(colour(code))) for code in outputs.argmax(axis=1)]
    else:
        shares = (outputs[:, 0] - outputs.min()) / (np.ptp(outputs) or 1)
        fills = list(colormaps["Blues"](0.05 + 0.45 * shares))
    return dict(zip(tips, fills, strict=True))


def _wrapped(label: str, width: int) -> str:
    lines = []
    for line in label.split("\n"):
        words = " ".join(shortened(word, width - 2) for word in line.split())
        lines += textwrap.wrap(words, width, max_lines=4, placeholder=" …", break_on_hyphens=False)
    return text("\n".join(lines), 200)


def pruning_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """The error of each subtree against its leaves; cross-validated too, if the tree has `cv`.

    Parameters
    ----------
    model : DecisionTreeClassifier or DecisionTreeRegressor
        The fitted tree.
    ax

    Examples
    --------
    >>> tree = sw.DecisionTreeRegressor(cp=0, cv=10, random_state=1)
    >>> ax = sw.plot.pruning_curve(tree.fit(*sw.datasets.load_polls_2008()))
    """
    table = having(model, "cp_table_", "one of sapwood's decision trees").cp_table_
    ax = axes(ax, "leaves", "error relative to the root")
    leaves = table["n_splits"] + 1
    style: dict[str, Any] = {"marker": "o", "ms": 4} if len(leaves) < 60 else {}
    handles = ax.plot(leaves, table["rel_error"], color=BLUE, **style)
    labels = ["training"]
    if "cv_error" in table:
        errors = table["cv_error"]
        margins = table["cv_std_error"]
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
    """A forest's out-of-bag error against its number of trees.

    Parameters
    ----------
    forest : RandomForestClassifier or RandomForestRegressor
        The fitted forest.
    ax

    Examples
    --------
    >>> forest = sw.RandomForestClassifier(50, random_state=1)
    >>> ax = sw.plot.oob_error(forest.fit(*sw.datasets.load_mnist_27()))
    """
    forest = having(forest, "oob_error_curve_", "one of sapwood's forests")
    curve = forest.oob_error_curve_
    error = "error rate" if hasattr(forest, "classes_") else "mean squared error"
    ax = axes(ax, "trees", f"out-of-bag {error}")
    ax.plot(np.arange(1, len(curve) + 1), curve, color=BLUE)
    return ax


def boosting_error(model: Any, *, ax: Axes | None = None) -> Axes:
    """A boosted model's cross-validated loss against its rounds, with the number that it chose.

    Parameters
    ----------
    model : GradientBoostingClassifier or GradientBoostingRegressor
        The model, fitted with `n_estimators="auto"`.
    ax

    Examples
    --------
    >>> model = sw.GradientBoostingRegressor(random_state=1)
    >>> ax = sw.plot.boosting_error(model.fit(*sw.datasets.load_polls_2008()))
    """
    model = having(model, "cv_error_curve_", "one of sapwood's boosted models")
    curve = model.cv_error_curve_
    n_rounds = model.n_estimators_
    loss = LOSS_NAMES[getattr(model, "loss", "log_loss")]
    ax = axes(ax, "rounds", f"cross-validated {loss}")
    ax.plot(np.arange(1, len(curve) + 1), curve, color=BLUE)
    chosen = ax.axvline(n_rounds, color=ORANGE, ls="--")
    # The first rounds would otherwise flatten the part in which the choice was made.
    if curve.min() > 0 and curve.max() > 5 * curve.min():
        ax.set_yscale("log")
    legend(ax, [chosen], [f"chosen: {count(n_rounds, 'round')}"])
    return ax
