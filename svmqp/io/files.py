"""Read a file within a size limit, and quote pieces of it in messages."""

import io
import os
import re
from collections.abc import Callable, Iterable
from compression import bz2, lzma, zlib, zstd
from functools import partial
from typing import Any

from svmqp.core.errors import TooLargeError
from svmqp.core.files import FilePath, fault

#: The largest file that is read, once unpacked. Parsing takes several times as much memory.
MAX_FILE_BYTES = 2**28
#: How a packed file begins, and what unpacks one of its streams.
PACKED: dict[bytes, Callable[[], Any]] = {
    rb"\x1f\x8b": partial(zlib.decompressobj, wbits=31),
    rb"BZh[1-9]1AY&SY": bz2.BZ2Decompressor,
    rb"\xfd7zXZ": lzma.LZMADecompressor,
    rb"\x28\xb5\x2f\xfd": zstd.ZstdDecompressor,
}


def read_text(path: FilePath) -> str:
    """The text of a UTF-8 file or a pipe, without a byte-order mark and with plain newlines.

    It may be packed by gzip, bzip2, xz or Zstandard.
    """
    try:
        with open(path, "rb") as file:
            _require_small(os.fstat(file.fileno()).st_size, path)
            data = file.read(MAX_FILE_BYTES + 1)
            _require_small(len(data), path)  # a pipe has no size until it is read
    except OSError as error:
        raise fault(path, f"cannot be read: {error.strerror}.") from None
    try:
        if unpack := next((PACKED[start] for start in PACKED if re.match(start, data)), None):
            data = _unpacked(data, unpack, path)
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
        raise fault(path, f"is damaged, and cannot be unpacked: {error}.") from None
    except UnicodeDecodeError:
        raise fault(path, "is not UTF-8 text. Unpack it, or save it as UTF-8.") from None
    if "\0" in text:
        raise fault(path, "is not UTF-8 text: it has NUL bytes. Unpack it, or save it as UTF-8.")
    if not text or text.isspace():
        raise fault(path, "is empty.")
    return text


def _unpacked(packed: bytes, decompressor: Callable[[], Any], path: FilePath) -> bytes:
    """Every stream. ``bz2.open`` and ``lzma.open`` end silently at a damaged one past the first."""
    data, stream = io.BytesIO(), None
    for chunk in iter(partial(io.BytesIO(packed).read, 2**14), b""):
        while chunk := chunk if stream else chunk.lstrip(b"\0"):  # streams may be padded
            stream = stream or decompressor()
            data.write(stream.decompress(chunk, MAX_FILE_BYTES + 1 - data.tell()))
            _require_small(data.tell(), path)
            chunk, stream = (stream.unused_data, None) if stream.eof else (b"", stream)
    if stream:
        raise EOFError("it is cut short")
    return data.getvalue()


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
    shown = ", ".join(items[:limit])
    return f"{shown} and {len(items) - limit} more" if len(items) > limit else shown
