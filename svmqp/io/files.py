"""Read a file within a size limit, and write one whole or not at all."""

import os
from collections.abc import Iterable

from svmqp.core.errors import TooLargeError
from svmqp.core.files import FilePath, fault, write_atomically

__all__ = ["FilePath", "fault", "listed", "quoted", "read_text", "write_atomically"]

#: The largest file that is read. Parsing takes several times a file's size in memory.
MAX_FILE_BYTES = 2**28


def read_text(path: FilePath) -> str:
    """The text of a UTF-8 file or a pipe, without a byte-order mark and with plain newlines."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            size = os.fstat(file.fileno()).st_size
            # A pipe has no size until it is read.
            text = "" if size > MAX_FILE_BYTES else file.read(size or MAX_FILE_BYTES + 1)
    except OSError as error:
        raise fault(path, f"cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise fault(path, "is not UTF-8 text. Unpack it, or save it as UTF-8.") from None
    if max(size, len(text)) > MAX_FILE_BYTES:
        route = "Load the data in Python, and pass the arrays"
        message = f"{path} is larger than the limit of {MAX_FILE_BYTES / 2**20:g} MiB. {route}."
        raise TooLargeError(message, route=route)
    if "\0" in text:
        raise fault(path, "is not UTF-8 text: it has NUL bytes. Unpack it, or save it as UTF-8.")
    if not text or text.isspace():
        raise fault(path, "is empty.")
    return text


def quoted(text: object, limit: int = 40) -> str:
    """A piece of a file, short and safe enough to show in a message."""
    text = str(text)
    return repr(text if len(text) <= limit else text[:limit] + "…")


def listed(items: Iterable[str], limit: int = 6) -> str:
    """The first few items, for a message."""
    items = list(items)
    return ", ".join(items[:limit]) + f" and {len(items) - limit} more" * (len(items) > limit)
