"""A text file's bytes as a stream of text, and that as the UTF-8 which Arrow reads."""

import bz2
import contextlib
import gzip
import io
import lzma
import re
import threading
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow
import webencodings

from .. import standard_input
from .files import STANDARD_STREAM, File

WHITESPACE = "whitespace"
#: Arrow splits at one byte, so any other separator is replaced by this control character.
UNIT_SEPARATOR = "\x1f"

_CHUNK_BYTES = 1 << 20
_OPENERS: dict[str, Callable[[str], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pyarrow.CompressedInputStream(path, "zstd"),
}
_MARGINS = re.compile(r"^[ \t]+|[ \t]+$", re.MULTILINE)


def read_text(file: File, encoding: str | None) -> Generator[str, None, None]:
    """Every line ends in a line feed. A byte order mark overrules the encoding."""
    ending = Path(file.path).suffix.lower()
    if ending == ".zip":
        raise ValueError(f"{file} is an archive: unpack it, or compress the table as .gz")
    with contextlib.ExitStack() as stack:
        read = standard_input.read
        if file.path != STANDARD_STREAM:
            opener = _OPENERS.get(ending, io.FileIO)
            read = stack.enter_context(opener(file.path)).read
        try:
            chunks = iter(lambda: read(_CHUNK_BYTES), b"")
            texts, _ = webencodings.iter_decode(chunks, encoding or "utf-8", errors="strict")
            newlines = io.IncrementalNewlineDecoder(None, translate=True)
            yield from map(newlines.decode, texts)
            yield newlines.decode("", final=True)
        except UnicodeDecodeError as error:
            near = error.object[max(error.start - 12, 0) : error.end + 12]
            raise ValueError(
                f"{file} is not {error.encoding} text (near {near!r}): name its encoding, as in "
                "--encoding windows-1252"
            ) from None
        except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
            if ending not in _OPENERS:
                raise
            raise ValueError(f"{file} cannot be decompressed: {error}") from None


def with_unit_separator(texts: Iterable[str], separator: str, quote: str) -> Iterator[str]:
    """Replaces a separator of several bytes, or runs of spaces, outside quotes."""
    between = r"[ \t]+" if separator == WHITESPACE else re.escape(separator)
    mark = re.escape(quote)
    quoted = f"(?:^|(?<={between.removesuffix('+')})){mark}(?:[^{mark}]|{mark}{mark})*{mark}"
    for lines in _whole_lines(texts):
        lines = _MARGINS.sub("", lines) if separator == WHITESPACE else lines
        if quote and quote in lines:
            yield re.sub(f"(?m)({quoted})|{between}", lambda one: one[1] or UNIT_SEPARATOR, lines)
        else:
            yield re.sub(between, UNIT_SEPARATOR, lines)


def _whole_lines(texts: Iterable[str]) -> Iterator[str]:
    rest = ""
    for text in texts:
        lines, newline, rest = (rest + text).rpartition("\n")
        yield lines + newline
    yield rest


def with_empty_last_line(texts: Iterable[str]) -> Iterator[str]:
    """Arrow accepts a quote that is never closed. This line then goes missing, which shows it."""
    last = "\n"
    for text in filter(None, texts):
        last = text[-1]
        yield text
    yield "\n" if last == "\n" else "\n\n"


class Utf8Stream(io.RawIOBase):
    def __init__(self, texts: Iterable[str]) -> None:
        self._chunks = (text.encode() for text in texts if text)
        self._rest = memoryview(b"")
        self._reading = threading.Lock()

    def close(self) -> None:
        """Waits for Arrow's thread, which reads ahead, so that the texts can be closed next."""
        super().close()
        with self._reading:
            pass

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        """Fills the buffer, since Arrow takes each read as a block that must hold a whole line."""
        size = 0
        with self._reading:
            while size < len(buffer) and not self.closed:
                self._rest = self._rest or memoryview(next(self._chunks, b""))
                if not (part := self._rest[: len(buffer) - size]):
                    break
                buffer[size : size + len(part)] = part
                self._rest = self._rest[len(part) :]
                size += len(part)
        return size
