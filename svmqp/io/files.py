"""Read a file within a size limit, and write one whole or not at all."""

import bz2
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterable
from typing import IO, Any

from svmqp.core.errors import TooLargeError
from svmqp.core.files import FilePath, fault, write_atomically

__all__ = ["FilePath", "fault", "listed", "quoted", "read_text", "write_atomically"]

#: The largest file that is read, once unpacked. Parsing takes several times as much memory.
MAX_FILE_BYTES = 2**28
#: How a packed file begins, and how it is opened.
PACKED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}


def read_text(path: FilePath) -> str:
    """The text of a UTF-8 file or a pipe, without a byte-order mark and with plain newlines.

    It may be packed by gzip, bzip2 or xz.
    """
    try:
        with open(path, "rb") as file:
            _require_small(os.fstat(file.fileno()).st_size, path)
            data = _within_limit(file, path)  # a pipe has no size until it is read
    except OSError as error:
        raise fault(path, f"cannot be read: {error.strerror}.") from None
    try:
        if unpack := next((PACKED[start] for start in PACKED if re.match(start, data)), None):
            data = _within_limit(unpack(io.BytesIO(data)), path)
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise fault(path, f"is damaged, and cannot be unpacked: {error}.") from None
    except UnicodeDecodeError:
        raise fault(path, "is not UTF-8 text. Unpack it, or save it as UTF-8.") from None
    if "\0" in text:
        raise fault(path, "is not UTF-8 text: it has NUL bytes. Unpack it, or save it as UTF-8.")
    if not text or text.isspace():
        raise fault(path, "is empty.")
    return text


def _within_limit(file: IO[bytes], path: FilePath) -> bytes:
    data = file.read(MAX_FILE_BYTES + 1)
    _require_small(len(data), path)
    return data


def _require_small(size: int, path: FilePath) -> None:
    if size > MAX_FILE_BYTES:
        route = "Load the data in Python, and pass the arrays"
        message = f"{path} holds more than the limit of {MAX_FILE_BYTES / 2**20:g} MiB. {route}."
        raise TooLargeError(message, route=route)


def quoted(text: object, limit: int = 40) -> str:
    """A piece of a file, short and safe enough to show in a message."""
    text = str(text)
    return repr(text if len(text) <= limit else text[:limit] + "…")


def listed(items: Iterable[str], limit: int = 6) -> str:
    """The first few items, for a message."""
    items = list(items)
    return ", ".join(items[:limit]) + f" and {len(items) - limit} more" * (len(items) > limit)
