"""The calendar parts of a date, in its column's time zone, from float64 arithmetic."""

import datetime
import zoneinfo
from bisect import bisect_left

import numpy as np

from .._types import Floats
from .graph import Value, last_at_or_below

_SECONDS_PER_DAY = 86_400
#: The years in which a named zone's changes of offset are listed.
_ZONE_YEARS = (1900, 2100)
#: The calendar repeats every 400 years. Counted from March, each leap day ends its year.
_DAYS_PER_CYCLE = 146_097.0
_DAYS_FROM_MARCH_OF_YEAR_0 = 719_468.0


def date_parts(days: Value, zone: str | None) -> dict[str, Value]:
    """Under the core's names for them. NaN stays NaN."""
    seconds = (days * float(_SECONDS_PER_DAY) + 0.5).apply("Floor")
    if zone is not None:
        starts, offsets = _offsets(zone)
        seconds += last_at_or_below(starts, seconds).look_up(offsets)
    day = seconds // float(_SECONDS_PER_DAY)
    minutes = seconds % float(_SECONDS_PER_DAY) // 60.0
    in_cycle = (day + _DAYS_FROM_MARCH_OF_YEAR_0) % _DAYS_PER_CYCLE
    n_leap_days = in_cycle // 1460.0 - in_cycle // 36_524.0 + in_cycle // 146_096.0
    year = (in_cycle - n_leap_days) // 365.0
    since_march = in_cycle - (year * 365.0 + year // 4.0 - year // 100.0)
    # Every five months from March have 153 days.
    month = (since_march * 5.0 + 2.0) // 153.0
    is_next_year = month > 9.0
    fourth, hundredth, first = ((year % n < 1.0).cast(np.float64) for n in (4.0, 100.0, 400.0))
    is_leap = fourth - hundredth + first
    return {
        "hour": minutes // 60.0 + minutes % 60.0 / 60.0,
        "weekday": (day + 3.0) % 7.0,
        "day": since_march - (month * 153.0 + 2.0) // 5.0 + 1.0,
        "month": is_next_year.choose(month - 9.0, month + 3.0),
        "day_of_year": is_next_year.choose(since_march - 305.0, since_march + is_leap + 60.0),
    }


def _offsets(name: str) -> tuple[Floats, Floats]:
    """The second from which each of a zone's offsets holds, and those offsets in seconds."""
    if name[0] in "+-":
        zone = datetime.datetime.strptime(name, "%z").tzinfo
    else:
        zone = datetime.UTC if name == "UTC" else zoneinfo.ZoneInfo(name)
    epoch = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)

    def offset_at(second: int) -> float:
        offset = (epoch + datetime.timedelta(seconds=second)).astimezone(zone).utcoffset()
        return offset.total_seconds() if offset else 0.0

    first, last = (int((epoch.replace(year=year) - epoch).total_seconds()) for year in _ZONE_YEARS)
    starts, offsets = [-np.inf], [offset_at(first)]
    for end in range(first, last, _SECONDS_PER_DAY):
        if (offset := offset_at(end)) != offsets[-1]:
            seconds = range(end - _SECONDS_PER_DAY, end + 1)
            starts.append(
                seconds[bisect_left(seconds, True, key=lambda at: offset_at(at) != offsets[-1])]
            )
            offsets.append(offset)
    return np.array(starts), np.array(offsets)
