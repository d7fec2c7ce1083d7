"""A solver in any language, as a function that the kit can call."""

import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from svmqp.core import checks
from svmqp.core.errors import InputError, SVMQPError
from svmqp.formulations.stated import Stated
from svmqp.testing import processes
from svmqp.testing.protocols import KNOWN_PROGRAMS, PROTOCOLS
from svmqp.testing.running import UnreadableAnswer
from svmqp.testing.tags import LARGE

#: Seconds for a small case, which is mostly room for a runtime to start, and for a large one.
TIME_LIMIT, LARGE_TIME_LIMIT = 10.0, 120.0
#: The exit code by which a program declines a problem. Automake and Meson use it for "skipped".
DECLINED = 77


@dataclass(frozen=True)
class Command:
    """A program, which can be passed wherever the kit takes a ``fit``.

    It runs once per problem, without a shell, in the current folder. The paths of the problem's
    file and of the file to write are appended to its arguments. It may exit with code 77 to
    decline the problem. A line of output with the word "warning" counts as a warning.

    Parameters
    ----------
    arguments : sequence of str
        The program and its own arguments. If ``{problem}`` and ``{answer}`` appear in them, the
        two paths go there instead of at the end.
    protocol : {"json", "libsvm", "liblinear"}, optional
        svmqp's problem and answer files, or the options, data and model of ``svm-train`` or
        ``liblinear-train``. Programs with those two names are recognised; others get ``"json"``.
    time_limit : float, optional
        Seconds per problem, after which the program and the processes it started are killed.
        By default 10, and 120 from 1,000 rows on.

    Examples
    --------
    >>> import sys
    >>> from svmqp.testing import Command, corpus, score
    >>> score(Command([sys.executable, "-c", "raise SystemExit(3)"]), corpus()["two-points"])
    <Scorecard FAIL: of 1 cases, 1 crashed.>
    """

    arguments: Sequence[str]
    _: KW_ONLY
    protocol: str | None = None
    time_limit: float | None = None

    def __post_init__(self) -> None:
        words = list(self.arguments) if isinstance(self.arguments, list | tuple) else []
        if not words or not all(isinstance(word, str | os.PathLike) for word in words):
            message = (
                "arguments must be a list of words, such as ['svm-train', '-e', '1e-6'], "
                f"not {self.arguments!r}."
            )
            raise InputError(message, argument="arguments", value=self.arguments)
        words = [os.fspath(word) for word in words]
        if shutil.which(words[0]) is None:
            message = (
                f"The program {words[0]!r} was not found, or is not executable. No shell is used: "
                "give each argument as its own word, and write ./NAME for a program in this folder."
            )
            raise InputError(message, argument="arguments", value=words[0])
        if len({any(mark in word for word in words) for mark in ("{problem}", "{answer}")}) > 1:
            message = "The command must have both {problem} and {answer}, or neither."
            raise InputError(message, argument="arguments", value=words)
        usual = KNOWN_PROGRAMS.get(Path(words[0]).stem, "json")
        protocol = checks.choice(self.protocol or usual, "protocol", list(PROTOCOLS))
        time_limit = checks.time_limit(self.time_limit)
        for name, value in (
            ("arguments", words),
            ("protocol", protocol),
            ("time_limit", time_limit),
        ):
            object.__setattr__(self, name, value)

    @property
    def supports(self) -> Mapping[str, Any]:
        """The limits on the corpus that go with the protocol."""
        return PROTOCOLS[str(self.protocol)].supports

    def __call__(self, problem: Stated) -> dict[str, Any]:
        protocol = PROTOCOLS[str(self.protocol)]
        with tempfile.TemporaryDirectory(prefix="svmqp-", ignore_cleanup_errors=True) as folder:
            given, wanted = (Path(folder) / name for name in protocol.files)
            try:
                options = protocol.options(problem)
            except InputError as error:
                raise NotImplementedError(str(error)) from None
            protocol.write(given, problem)
            seconds = self.time_limit or (TIME_LIMIT if problem.n < LARGE else LARGE_TIME_LIMIT)
            finished = processes.run(self._line(options, given, wanted), seconds)
            if finished.code == DECLINED:
                raise NotImplementedError(finished.describe())
            if finished.code:
                raise processes.ProgramError(finished)
            if not wanted.is_file():
                raise UnreadableAnswer(f"No {wanted.name} was written. {finished.describe()}")
            try:
                answer = protocol.read(problem, wanted)
            except SVMQPError as error:
                raise UnreadableAnswer(str(error).replace(str(wanted), wanted.name)) from None
        return {**answer, "warning": finished.warning}

    def _line(self, options: list[str], given: Path, wanted: Path) -> list[str]:
        own = list(self.arguments)
        placed = [w.replace("{problem}", str(given)).replace("{answer}", str(wanted)) for w in own]
        if placed == own:
            return [*own, *options, str(given), str(wanted)]
        first = next(i for i, word in enumerate(own) if word != placed[i])
        return [*placed[:first], *options, *placed[first:]]
