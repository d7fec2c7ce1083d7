"""Write files whole or not at all, and say what is wrong with one."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from svmqp.core.errors import InputError

type FilePath = str | os.PathLike[str]


def write_atomically(path: FilePath, content: str | bytes) -> None:
    """Write a file so that a failure leaves the old one, or none, and never a part.

    Text is written as UTF-8. A link is followed, and a replaced file keeps its permissions.
    """
    write_together({path: content})


def write_together(contents: Mapping[Any, str | bytes]) -> None:
    """As :func:`write_atomically`, for several files. If one fails, all stay as they were."""
    data = {path: c.encode() if isinstance(c, str) else c for path, c in contents.items()}
    with ExitStack() as scratch, ExitStack() as undo:
        try:
            drafts = {}
            for path in data:
                if Path(path).is_file() or not Path(path).exists():
                    drafts[path] = _draft(Path(os.path.realpath(path)), data[path], scratch)
            for path in data.keys() - drafts.keys():  # a pipe cannot be replaced, nor taken back
                Path(path).write_bytes(data[path])
            for path, (draft, target) in drafts.items():
                last = path == list(drafts)[-1]
                old = draft.with_name("old")
                if target.exists() and not last:  # nothing can fail after the last
                    shutil.copy2(target, old)
                draft.replace(target)
                if not last:
                    undo.callback(partial(old.replace, target) if old.exists() else target.unlink)
        except OSError as error:
            raise fault(path, f"cannot be written: {error.strerror}.") from None
        undo.pop_all()


def _draft(target: Path, data: bytes, scratch: ExitStack) -> tuple[Path, Path]:
    """A new file that can be renamed to the target, and the target."""
    folder = tempfile.TemporaryDirectory(prefix=".svmqp-", dir=target.parent)
    draft = Path(scratch.enter_context(folder)) / "new"
    draft.write_bytes(data)
    if target.exists():
        shutil.copymode(target, draft)
    return draft, target


def fault(path: FilePath, complaint: str, line: int | None = None) -> InputError:
    """The error for a bad file. Lines count from 1, as in an editor."""
    line = None if line is None else int(line)
    where = f"{path}" if line is None else f"{path}, line {line}:"
    return InputError(f"{where} {complaint}", argument="path", value=os.fspath(path), line=line)
