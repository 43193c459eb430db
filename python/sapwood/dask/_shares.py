"""Deals the rows of a Dask collection into shares, under one schema. The client sees no row."""

import functools
import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import _input
from .._input.levels import FalseCategoryError, review
from .._input.sparse import Compressed
from .._types import Label
from ._cluster import Remote, unpack
from ._partitions import Partition


@dataclass
class _Findings:
    """What one partition holds."""

    n_rows: int
    names: list[str] | None = None
    #: For each column: its kind (None if it is all missing) and the rows with each level.
    columns: list[tuple[str | None, dict[Label, int]]] = field(default_factory=list)
    classes: Any = None
    #: Each column's entry in a schema of this partition alone.
    entries: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class Survey:
    schema: _input.Schema
    label_type: str | None
    sizes: list[int]

    @property
    def n_rows(self) -> int:
        return sum(self.sizes)


def _inspect(partition: Partition, categorical: Any, classifies: bool) -> _Findings:
    source = _input.Source(partition.X)
    if not source.n_rows:
        return _Findings(0)
    classes = _input.read_labels(partition.y)[0] if classifies else None
    findings = _Findings(source.n_rows, source.names, classes=classes)
    declared = _input.declared_positions(source, categorical)
    if (
        source.names is None
        and not declared
        and not source.boolean_positions()
        and source.numeric_matrix() is not None
    ):
        findings.columns = [("number", {})] * source.n_columns
        findings.entries = [{}] * source.n_columns
        return findings
    for position in range(source.n_columns):
        column = source.column(position)
        column = column.as_categories(source.name(position)) if position in declared else column
        counts = (
            dict(zip(column.levels, column.counts().tolist(), strict=True)) if column.levels else {}
        )
        findings.columns.append((None if np.isnan(column.values).all() else column.kind, counts))
        findings.entries.append(_input.describe(source.name(position), column) | {"levels": []})
    return findings


def agree(
    parts: list[Any],
    categorical: Any,
    classifies: bool,
    client: Any,
    text_use: _input.TextUse = "many_levels",
) -> Survey:
    """The schema and labels of the whole, from one pass over the partitions."""
    inspect = Remote(functools.partial(_inspect, categorical=categorical, classifies=classifies))
    every = unpack(client.gather(client.map(inspect, parts, pure=False)))
    found = [one for one in every if one.n_rows]
    if not found:
        raise ValueError("X has no rows")
    names = found[0].names or [f"x{position}" for position in range(len(found[0].columns))]
    n_rows = sum(one.n_rows for one in found)
    columns = [
        _agree_column(name, [one.columns[at] for one in found], n_rows, text_use)
        | _agree_flags([one.entries[at] for one in found])
        for at, name in enumerate(names)
    ]
    classes = (
        _input.read_labels(np.concatenate([one.classes for one in found]))[0]
        if classifies
        else None
    )
    schema = _input.Schema(
        columns, found[0].names is not None, [] if classes is None else classes.tolist()
    )
    return Survey(
        schema,
        None if classes is None else _input.type_name(classes),
        [one.n_rows for one in every],
    )


def _agree_flags(entries: list[dict[str, Any]]) -> dict[str, Any]:
    zones = {entry["zone"] for entry in entries if "zone" in entry}
    # Times from several zones have only UTC in common.
    zone = next(iter(zones)) if len(zones) == 1 else "UTC" if zones - {None} else None
    return {
        "complete": all(entry.get("complete") for entry in entries),
        "zoned": zone is not None if zones else None,
        "zone": zone,
    }


def _agree_column(
    name: str,
    findings: list[tuple[str | None, dict[Label, int]]],
    n_rows: int,
    text_use: _input.TextUse,
) -> dict[str, Any]:
    kinds = sorted({kind for kind, _ in findings if kind}) or ["number"]
    if len(kinds) > 1:
        raise ValueError(
            f"column {name!r} is {kinds[0]} in some partitions and {kinds[1]} in others"
        )
    counts: Counter[Label] = Counter()
    for _, own in findings:
        counts.update(own)
    is_one_order = all(list(own) == list(counts) for kind, own in findings if kind)
    levels = list(counts) if is_one_order or kinds == ["ordered"] else sorted(counts)
    entry = {"name": name, "kind": kinds[0], "levels": levels}
    if not levels:
        return entry
    found = review(entry, np.array([counts[level] for level in levels]), n_rows, text_use)
    if found.fault:
        raise FalseCategoryError([found.fault])
    if found.kind == "text":
        raise ValueError(
            f"column {name!r} is free text, whose words need the rows in one place: drop it"
        )
    return entry | {"kind": found.kind, "keeps_text": found.keeps_text}


def enough_shares(survey: Survey, client: Any) -> int:
    """One for each worker, or more if a share and its trees' scratch space would crowd a worker."""
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    room = min((worker["memory_limit"] or math.inf) / worker["nthreads"] for worker in workers)
    return max(
        len(workers),
        math.ceil(survey.n_rows * (24 * len(survey.schema.columns) + 200) / (room / 2)),
    )


def deal(parts: list[Any], survey: Survey, n_shares: int, seed: int | None) -> list[Any]:
    """Delayed training data for each share. With no seed, partitions are kept whole."""
    from dask import delayed

    schema = delayed(survey.schema, traverse=False)
    starts = np.cumsum([0, *survey.sizes]).tolist()
    encoded = [
        (delayed(_encode)(part, schema), start)
        for part, start, size in zip(parts, starts, survey.sizes, strict=False)
        if size
    ]
    if seed is None:
        groups = [
            [part for part, _ in encoded[share::n_shares]]
            for share in range(min(n_shares, len(encoded)))
        ]
    else:
        pieces = [
            delayed(_cut, nout=n_shares)(part, start, n_shares, seed) for part, start in encoded
        ]
        groups = [[own[share] for own in pieces] for share in range(n_shares)]
    return [delayed(_join)(group, schema) for group in groups]


def _encode(partition: Partition, schema: _input.Schema) -> tuple[Any, Any, Any]:
    X, y, weights, _ = partition
    matrix = _input.encode(X, schema, "the forest")
    if schema.classes:
        classes, codes = _input.read_labels(y)
        positions = {label: position for position, label in enumerate(schema.classes)}
        target: Any = np.array([positions[label] for label in classes.tolist()], np.uint32)[codes]
    else:
        target = _input.read_values(y)
    weights = None if weights is None else _input.read_values(weights, "sample_weight")
    if isinstance(matrix, Compressed):
        return matrix.to_scipy(), target, weights
    return np.transpose(matrix) if isinstance(matrix, list) else matrix, target, weights


def _cut(part: tuple[Any, Any, Any], start: int, n_shares: int, seed: int) -> list[Any]:
    # Dealing in turn, from a random order within each class, spreads even a rare class evenly.
    order = np.random.default_rng([seed, start]).permutation(len(part[1]))
    if part[1].dtype == np.uint32:
        order = order[np.argsort(part[1][order], kind="stable")]
    chosen = (np.sort(order[(share - start) % n_shares :: n_shares]) for share in range(n_shares))
    return [tuple(_input.take_rows(values, rows) for values in part) for rows in chosen]


def _join(pieces: list[tuple[Any, Any, Any]], schema: _input.Schema) -> _input.Training:
    from scipy import sparse

    tables, targets, weights = zip(*pieces, strict=True)
    is_sparse = sparse.issparse(tables[0])
    return _input.Training(
        matrix=Compressed.of(sparse.vstack(tables)) if is_sparse else np.concatenate(tables),
        schema=schema.for_core(),
        target=np.concatenate(targets),
        weights=None if weights[0] is None else np.concatenate(weights),
    )
