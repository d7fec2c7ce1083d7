"""Run another program so that nothing it does can hang or outlive the run."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import IO

#: A line of output is read in pieces of this size, so that a flood takes no memory.
LINE_BYTES = 400
#: Lines of output that are kept at each end, and those of them that a message quotes.
KEPT_LINES, QUOTED_LINES = 20, 3
#: Seconds to wait for the last output, which a process that left the group could hold open.
DRAIN_SECONDS = 2.0
#: LIBSVM's "WARNING: using -h 0 may be faster" is advice, and says nothing about the answer.
WARNING = re.compile(r"warning\b(?!.*may be faster)", re.IGNORECASE)


@dataclass
class Ends:
    """The first and last lines of some output. Some runtimes give the cause first, others last."""

    head: list[str] = field(default_factory=list)
    tail: deque[str] = field(default_factory=lambda: deque(maxlen=KEPT_LINES))
    count: int = 0

    def add(self, line: str) -> None:
        if line.strip():
            (self.head if self.count < KEPT_LINES else self.tail).append(line)
            self.count += 1

    def brief(self) -> str:
        """Both ends, in a sentence."""
        lines = [_printable(line).strip() for line in (*self.head, *self.tail)]
        first, last = (
            " ".join(lines[:-QUOTED_LINES][:QUOTED_LINES]),
            " ".join(lines[-QUOTED_LINES:]),
        )
        if first:
            return f"Its output began: {first} … and ended: {last}"
        return f"Its output ended: {last}" if last else ""

    def __str__(self) -> str:
        omitted = self.count - len(self.head) - len(self.tail)
        middle = [f"... {omitted} more lines ..."] if omitted else []
        return "\n".join(map(_printable, [*self.head, *middle, *self.tail]))


@dataclass
class Finished:
    """How a program ended. A negative ``code`` is the signal that killed it."""

    code: int = 0
    #: The first line of output that is a warning.
    warning: str = ""
    output: Ends = field(default_factory=Ends)

    def describe(self) -> str:
        ending = f"exited with code {self.code}"
        if self.code < 0:
            ending = f"was killed by signal {-self.code} ({signal.strsignal(-self.code)})"
        return f"The program {ending}. {self.output.brief()}".rstrip()


class ProgramError(ChildProcessError):
    """A program exited with an error or a signal."""

    def __init__(self, finished: Finished) -> None:
        super().__init__(finished)
        self.finished = finished

    def __str__(self) -> str:
        return self.finished.describe()


def run(arguments: Sequence[str], time_limit: float) -> Finished:
    """Run without a shell or input, and then end every process that the program started.

    Raises ``TimeoutError`` after ``time_limit`` seconds.
    """
    finished = Finished()
    process = subprocess.Popen(
        arguments,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    reader = threading.Thread(target=_listen, args=(process.stdout, finished), daemon=True)
    try:
        reader.start()
        finished.code = process.wait(time_limit)
    except subprocess.TimeoutExpired:
        raise TimeoutError(f"The program was stopped after {time_limit:g} s.") from None
    finally:
        if sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()
    reader.join(DRAIN_SECONDS)
    return finished


def _listen(pipe: IO[bytes], finished: Finished) -> None:
    with pipe:
        while piece := pipe.readline(LINE_BYTES):
            line = piece.decode(errors="replace")
            finished.output.add(line)
            if not finished.warning and WARNING.search(line):
                finished.warning = _printable(line).strip()


def _printable(line: str) -> str:
    """The line with no control characters, which would act on the reader's terminal."""
    return "".join(c if c.isprintable() else "?" for c in line.rstrip().expandtabs(4))
