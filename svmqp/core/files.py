"""Write a file whole or not at all, and say what is wrong with one."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import TypeAlias

from svmqp.core.errors import InputError

FilePath: TypeAlias = str | os.PathLike[str]


def write_atomically(path: FilePath, content: str | bytes) -> None:
    """Write a file so that a failure leaves the old one, or none, and never a part.

    Text is written as UTF-8. A link is followed, and a replaced file keeps its permissions.
    """
    data = content.encode() if isinstance(content, str) else content
    try:
        if Path(path).exists() and not Path(path).is_file():  # a pipe cannot be replaced
            Path(path).write_bytes(data)
            return
        target = Path(os.path.realpath(path))
        with tempfile.TemporaryDirectory(prefix=".svmqp-", dir=target.parent) as folder:
            draft = Path(folder) / target.name
            draft.write_bytes(data)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise fault(path, f"cannot be written: {error.strerror}.") from None


def fault(path: FilePath, complaint: str, line: int | None = None) -> InputError:
    """The error for a bad file. Lines count from 1, as in an editor."""
    line = None if line is None else int(line)
    where = f"{path}" if line is None else f"{path}, line {line}:"
    return InputError(f"{where} {complaint}", argument="path", value=os.fspath(path), line=line)
