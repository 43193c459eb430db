"""Writes a split's threshold with no more digits than tell the values beside it apart."""

import datetime
import math

_MIN_DIGITS = 3
#: A threshold that is exact in this many digits is short enough as it is.
_SHORT_DIGITS = 5
#: Fifteen digits drop the dust of a midpoint, and keep every digit that users wrote.
_FULL_DIGITS = 15
#: The days since 1970 that Python's dates can hold.
_FIRST_DAY = -719_162
_LAST_DAY = 2_932_895
_DAY = 86_400_000
#: A day, an hour, a minute and a second, in milliseconds.
_TIME_STEPS = (_DAY, 3_600_000, 60_000, 1000)


def format_threshold(threshold: float, low: float | None, kind: str) -> str:
    """The text sends the node's training values the same way as the threshold does.

    `low` is the largest of them on the left, so the least on the right is as far above. It is None
    for a model that does not record it.
    """
    if kind == "date" and _FIRST_DAY <= threshold < _LAST_DAY:
        return _moment(threshold, low)
    return _number(threshold, low) + (" days" if kind in ("date", "duration") else "")


def _number(threshold: float, low: float | None) -> str:
    full = f"{threshold:.{_FULL_DIGITS}g}"
    if low is None:
        return full
    # Short of the whole half gap, so that rounding cannot land on a neighbouring value.
    room = 0.9 * (threshold - low)
    whole_digits = len(f"{abs(threshold):.0f}")
    start = max(whole_digits, _MIN_DIGITS) if whole_digits <= _FULL_DIGITS else _MIN_DIGITS
    roundings = [f"{threshold:.{digits}g}" for digits in range(start, _FULL_DIGITS + 1)]
    if float(f"{threshold:.{_SHORT_DIGITS}g}") == float(full):
        roundings = [full]
    # Values that differ only in their last bits need every digit.
    return next((one for one in roundings if abs(float(one) - threshold) < room), repr(threshold))


def _moment(threshold: float, low: float | None) -> str:
    milliseconds = round(threshold * _DAY)
    if low is not None:
        high = round((2 * threshold - low) * _DAY)
        later = (math.ceil(milliseconds / step) * step for step in _TIME_STEPS)
        milliseconds = next((one for one in later if one <= high), milliseconds)
    moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(milliseconds=milliseconds)
    return str(moment).removesuffix(" 00:00:00")
