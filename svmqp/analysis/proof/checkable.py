"""What every kind of proof can do: be shown to the checker, and be saved for it."""

import json
import math
from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any, ClassVar

from svmqp.analysis.proof import checker
from svmqp.analysis.proof.algebra import exact_program
from svmqp.analysis.proof.checker import Evidence, rational, require
from svmqp.analysis.proof.exact import checking, fractions
from svmqp.core.files import FilePath, write_atomically

#: The claims that a file repeats. Those on each row would be most of its size.
SAVED_CLAIMS = ("objective", "w_error", "w", "b_interval")


class Checkable(ABC):
    """A theorem of the checker's, with a declaration and evidence to apply it to."""

    _theorem: ClassVar[str]

    @abstractmethod
    def _subject(self) -> tuple[Any, str]:
        """The declaration, and what to call it."""

    @abstractmethod
    def _evidence(self, program: checker.Program) -> Evidence: ...

    def check(self) -> None:
        """Derive every claim again from the problem and the evidence alone.

        Raises
        ------
        ProofError
            If the evidence proves nothing, or any claim differs from what it does prove.
        """
        self._checked()

    def statement(self) -> str:
        """Check the proof, and say what it proves as ``svmqp check-proof`` does.

        That includes fingerprints of the program and its data, to compare with a file's.
        """
        return checker.report(self._theorem, *self._checked())

    def _checked(self) -> tuple[checker.Program, dict[str, Any]]:
        declared, _ = self._subject()
        program = exact_program(declared.form, declared.written)
        with checking():
            claims = checker.conclude(self._theorem, program, self._evidence(program))
            for name, value in claims.items():
                same = getattr(self, name) == fractions(value)
                require(same, f"{name} is not what the multipliers give")
        return program, claims

    def save(self, path: FilePath) -> None:
        """Write the program, its data, the evidence and the claims as JSON, in exact numbers.

        ``svmqp check-proof`` checks the file, as does a copy of ``checker.py`` without svmqp. If
        writing fails, a file that was there stays as it was.
        """
        declared, name = self._subject()
        program = exact_program(declared.form, declared.written)
        with checking():
            evidence = self._evidence(program)
        claims = {
            key: _for_checker(getattr(self, key)) for key in SAVED_CLAIMS if hasattr(self, key)
        }
        note = f"{name}. {_layout(declared.form)}"
        parts = checker.FORMAT, checker.VERSION, note, self._theorem, claims, program, evidence
        entries = checker.written(checker.Document(*parts)).items()
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries)
        write_atomically(path, "{\n" + ",\n".join(lines) + "\n}\n")


def _for_checker(claim: Any) -> Any:
    if isinstance(claim, tuple):
        return tuple(map(_for_checker, claim))
    return rational(claim) if isinstance(claim, Fraction | int) else claim


def _layout(form: Any) -> str:
    unknowns, constraints = (
        [f"{name} ({math.prod(block.shape)})" for name, block in blocks.items()]
        for blocks in (form.variables, form.constraints)
    )
    unknowns += [f"the values of {part.name}" for part in form.parts]
    return f"Unknowns, in order: {', '.join(unknowns)}. Constraints: {', '.join(constraints)}."
