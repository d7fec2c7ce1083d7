"""Put an answer before the certificate."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from svmqp.certificate import Certificate, Measured, Scales, Summed, certify, measure
from svmqp.program.form import Answer, Form

#: One of the functions of :mod:`svmqp.scales`, for some form.
type Yardstick = Callable[[Answer, Measured], Scales]


class Judged(NamedTuple):
    """An answer with its certificate, which may have failures."""

    answer: Answer
    found: Measured
    scales: Scales
    certificate: Certificate


def judge(form: Form, functions: Sequence[Summed], answer: Answer, yardstick: Yardstick) -> Judged:
    """Raises if a kernel is too far from convex on this answer's support."""
    found = measure(form, functions, answer)
    scales = yardstick(answer, found)
    for part, f in zip(form.parts, functions, strict=True):
        if f.evaluator.convexity != "by construction":
            f.evaluator.require_convex(np.abs(part.coef(answer.alpha)).max(axis=1), scales.unit)
    return Judged(answer, found, scales, certify(form, answer, found, scales))
