"""Deals whole groups into parts of given sizes."""

import numpy as np

from .._types import Floats, Indices
from .units import by_first_row

#: So many of the largest groups are placed one by one. The rest are too small to upset the balance.
_MAX_PLACED = 1000
#: A group with over this share of the smallest part's rows is placed before the others.
_LARGE_SHARE = 0.25
#: Sizes are blurred by up to this factor before they are ordered, so that the seed matters.
_SIZE_BLUR = 2.0
#: A part takes a group that fills it past this multiple of its share only if all parts would.
_MAX_FILL = 1.1


def _check_count(n_groups: int, n_parts: int) -> None:
    if n_groups < n_parts:
        raise ValueError(f"{n_groups} group(s) cannot be divided into {n_parts} parts")


def in_blocks(units: Indices, shares: Floats) -> Indices:
    """Each row's part, where a part is a run of consecutive units and none is empty."""
    sizes = np.bincount(units)
    _check_count(len(sizes), len(shares))
    middles = np.cumsum(sizes) - sizes / 2
    ends = np.searchsorted(middles, np.cumsum(shares)[:-1] * len(units))
    min_ends = np.arange(1, len(shares))
    slack = np.clip(ends - min_ends, 0, len(sizes) - len(shares))
    return np.searchsorted(min_ends + np.maximum.accumulate(slack), units, side="right")


def deal_groups(
    units: Indices, strata: Indices, shares: Floats, rng: "np.random.Generator | None"
) -> Indices:
    """Each row's part, such that every part has about its share of every stratum."""
    if rng is None:
        units = by_first_row(units)
    sizes = np.bincount(units)
    _check_count(len(sizes), len(shares))
    blurred = sizes * (1.0 if rng is None else rng.uniform(1, _SIZE_BLUR, len(sizes)))
    by_size = np.argsort(-blurred, kind="stable")
    n_placed = max(_MAX_PLACED, len(shares))
    placed, rest = by_size[:n_placed], by_size[n_placed:]
    is_large = sizes[placed] > _LARGE_SHARE * shares.min() * len(units)
    small = np.sort(placed[~is_large]) if rng is None else rng.permutation(placed[~is_large])
    placed = np.concatenate([placed[is_large], small])
    # How much of a group counts against each part. It decides between parts that are about level.
    phases = np.full(len(shares), 0.5) if rng is None else rng.random(len(shares))

    parts = np.empty(len(sizes), np.intp)
    parts[placed] = _place_in_turn(placed, units, strata, shares, phases)
    if len(rest):
        room = shares * len(units) - np.bincount(parts[placed], sizes[placed], len(shares))
        rest = rest[np.argsort(_rarest_strata(units, strata)[rest], kind="stable")]
        parts[rest] = _even_sequence(len(rest), np.maximum(room, 0), phases)
    return parts[units]


def _place_in_turn(
    order: Indices, units: Indices, strata: Indices, shares: Floats, phases: Floats
) -> Indices:
    """Gives each group of `order` to the part that is furthest short of the group's strata."""
    sizes, totals = np.bincount(units), np.bincount(strata)
    ends = np.cumsum(sizes)
    strata_by_unit = strata[np.argsort(units, kind="stable")]
    max_rows = _MAX_FILL * shares * len(units)
    filled = np.zeros((len(shares), len(totals)))
    n_rows = np.zeros(len(shares), np.intp)
    parts = np.empty(len(order), np.intp)
    for position, unit in enumerate(order):
        members = strata_by_unit[ends[unit] - sizes[unit] : ends[unit]]
        own, counts = np.unique(members, return_counts=True)
        added = counts / totals[own]
        overflows = n_rows + sizes[unit] > max_rows
        counted = np.full(len(shares), 0.5) if overflows.all() else phases
        fullness = (filled[:, own] @ added + counted * (added @ added)) / shares
        # The last groups go to any parts that are still empty.
        can_wait = (n_rows > 0) & (len(order) - position <= np.count_nonzero(n_rows == 0))
        part = np.lexsort((n_rows, fullness, overflows, can_wait))[0]
        parts[position] = part
        n_rows[part] += sizes[unit]
        filled[part, own] += added
    return parts


def _rarest_strata(units: Indices, strata: Indices) -> Indices:
    """For each group, the rank by rarity of the rarest stratum among its rows."""
    rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
    rarest = np.full(units.max() + 1, len(rarity))
    np.minimum.at(rarest, units, rarity[strata])
    return rarest


def _even_sequence(length: int, room: Floats, phases: Floats) -> Indices:
    """A sequence of parts in which every stretch has each part in proportion to its room."""
    counts = np.diff(np.round(np.cumsum(room) / room.sum() * length).astype(np.intp), prepend=0)
    parts = np.repeat(np.arange(len(room)), counts)
    turns = np.arange(length) - (np.cumsum(counts) - counts)[parts]
    return parts[np.argsort((turns + phases[parts]) / counts[parts], kind="stable")]
