"""A tree in words: as a table, as indented rules, and as DOT."""

import math
from typing import Any

import numpy as np

from .._input import Schema
from .._reports.report import count, listing
from .._reports.split_text import format_threshold
from .._reports.table import Table, format_cell

_MAX_LEVELS = 12


class TreeView:
    """The core's nodes, each with its `parent`, `children` and the `rule` that leads to it."""

    def __init__(self, nodes: list[dict[str, Any]], schema: Schema) -> None:
        self.nodes, self.schema = nodes, schema
        path: list[int] = []
        for index, node in enumerate(nodes):
            del path[node["depth"] :]
            node |= {"parent": path[-1] if path else -1, "children": [], "rule": "root"}
            if path:
                parent = nodes[path[-1]]
                node["rule"] = self._rule(parent["split"], is_left=not parent["children"])
                parent["children"].append(index)
            path.append(index)

    def _rule(self, split: dict[str, Any], is_left: bool) -> str:
        column = self.schema.columns[split["column"]]
        name = column["name"]
        levels = column["levels"]
        threshold = split["threshold"]
        takes_missing = split["missing_left"] == is_left
        if math.isinf(threshold) if threshold is not None else not split["levels"]:
            return f"{name} is {'' if takes_missing else 'not '}missing"
        sign = "<" if is_left else ">="
        if threshold is None:
            listed = listing([str(levels[code]) for code in split["levels"]], _MAX_LEVELS)
            rule = f"{name} {'not in' if split['heavier_left'] == is_left else 'in'} {{{listed}}}"
        elif column["kind"] == "boolean":
            rule = f"{name} is {not is_left}"
        elif levels:
            rule = f"{name} {sign} {levels[min(math.ceil(threshold), len(levels) - 1)]}"
        else:
            rule = f"{name} {sign} {format_threshold(threshold, split.get('low'), column['kind'])}"
        # Missing values follow the heavier child unless a rule says otherwise.
        return rule + (" or missing" if takes_missing and split["heavier_left"] != is_left else "")

    def prediction(self, node: dict[str, Any]) -> Any:
        classes = self.schema.classes
        return classes[int(np.argmax(node["outputs"]))] if classes else node["outputs"][0]

    def fitted(self, node: dict[str, Any]) -> str:
        """The mean, or the class with its probability."""
        text = format_cell(self.prediction(node))
        return f"{text} ({max(node['outputs']):.0%})" if self.schema.classes else text

    def down_to(self, max_depth: int | None) -> list[tuple[int, dict[str, Any]]]:
        return [
            (i, n) for i, n in enumerate(self.nodes) if max_depth is None or n["depth"] <= max_depth
        ]

    def table(self) -> Table:
        def of_split(key: str) -> list[Any]:
            return [node["split"] and node["split"][key] for node in self.nodes]

        columns: dict[str, Any] = {"node": np.arange(len(self.nodes))}
        columns |= {
            key: [node[key] for node in self.nodes]
            for key in ("parent", "depth", "rule", "rows", "weight", "risk")
        }
        columns["prediction"] = [self.prediction(node) for node in self.nodes]
        columns["is_leaf"] = [node["split"] is None for node in self.nodes]
        columns["feature"] = [
            None if at is None else self.schema.names[at] for at in of_split("column")
        ]
        columns["threshold"] = np.array(of_split("threshold"), dtype=np.float64)
        for side, name in enumerate(("left", "right")):
            columns[name] = [
                node["children"][side] if node["children"] else -1 for node in self.nodes
            ]
        for index, label in enumerate(self.schema.classes):
            columns[f"probability_{label}"] = [node["outputs"][index] for node in self.nodes]
        return Table(columns)

    def text(self, max_depth: int) -> str:
        lines = []
        for _, node in self.down_to(max_depth):
            ending = " *" if node["split"] is None else " ..." if node["depth"] == max_depth else ""
            rule = format_cell(node["rule"])
            lines.append(
                f"{'  ' * node['depth']}{rule}: {count(node['rows'], 'row')}, "
                f"{self.fitted(node)}{ending}"
            )
        is_cut = len(lines) < len(self.nodes)
        key = "* is a leaf." + (
            f" ... goes on below depth {max_depth}: raise max_depth to see it." if is_cut else ""
        )
        return "\n".join([*lines, "", key])

    def dot(self, max_depth: int | None) -> str:
        lines = [
            "digraph tree {",
            '  node [shape=box, style=rounded, fontname="Helvetica"];',
            '  edge [fontname="Helvetica"];',
        ]
        for index, node in self.down_to(max_depth):
            more = "\n..." if node["split"] and node["depth"] == max_depth else ""
            label = _quoted(f"{self.fitted(node)}\n{count(node['rows'], 'row')}{more}")
            fill = ', style="rounded,filled", fillcolor="#dbe9f6"' if node["split"] is None else ""
            lines.append(f"  {index} [label={label}{fill}];")
            if index:
                lines.append(
                    f"  {node['parent']} -> {index} [label={_quoted(' ' + node['rule'])}];"
                )
        return "\n".join([*lines, "}\n"])


def _quoted(text: str) -> str:
    for plain, escaped in (("\\", "\\\\"), ('"', '\\"'), ("&", "&amp;"), ("\n", "\\n"), ("\0", "")):
        text = text.replace(plain, escaped)
    return f'"{text}"'
