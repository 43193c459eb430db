"""What a piece of text stands for. The crate reads records by the same rules."""

import datetime
import re
import unicodedata

#: What pandas, R and spreadsheets write for a missing value. Case counts: "none" is a real level.
MISSING_SPELLINGS = frozenset(
    ["", "NA", "N/A", "n/a", "NaN", "nan", "None", "NULL", "null", "#N/A", "<NA>"]
)

_INTEGER = re.compile(r"[+-]?\d{1,40}", re.ASCII)
_FLOAT = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf(inity)?)", re.ASCII | re.IGNORECASE)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ].*)?", re.ASCII)
_BOOLEANS = {"true": True, "false": False}


def spells_missing(text: str) -> bool:
    return text.strip() in MISSING_SPELLINGS


def folded(text: str) -> str:
    """The same for texts that differ only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).lower()


def parse_number(text: str) -> int | float | None:
    """The number or boolean that the text plainly is. "1,200" is not plain: it could be 1.2."""
    text = text.strip()
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else _BOOLEANS.get(text.lower())


def parse_date(text: str) -> datetime.datetime | None:
    """The time that the text is in ISO 8601, the one spelling with no doubt about the month."""
    text = text.strip()
    try:
        return datetime.datetime.fromisoformat(text) if _ISO_DATE.fullmatch(text) else None
    except ValueError:
        return None
