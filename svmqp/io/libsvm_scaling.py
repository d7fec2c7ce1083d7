"""A standardisation as a file for ``svm-scale -r``, and what that program makes of it.

It maps each feature's "range" to [−1, 1] without clipping, so the range is centre ± scale.
"""

import numpy as np

from svmqp.core.arrays import Floats, Matrix, dense
from svmqp.core.errors import InputError

#: The significant digits that svm-scale prints.
PRINTED_DIGITS = 6
#: The share of a feature's scale by which rounding may move the ends of its range.
MOST_RANGE_ERROR = 1e-3


def scaling_text(centre: Floats, scale: Floats) -> str:
    """The file with which ``svm-scale -r`` computes (x − centre) / scale, for indices from 1."""
    low, high = centre - scale, centre + scale
    error = np.maximum(np.abs(centre - low - scale), np.abs(high - centre - scale))
    if (lost := np.flatnonzero(error > MOST_RANGE_ERROR * scale)).size:
        j = lost[0]
        raise InputError(
            f"svm-scale cannot standardise feature {j + 1}: its spread of {scale[j]:.2g} is lost "
            f"to rounding beside its mean of {centre[j]:.2g}. Subtract a constant from it.",
            argument="save_scaling",
        )
    ranges = enumerate(zip(low.tolist(), high.tolist(), strict=True), 1)
    return "x\n-1 1\n" + "".join(f"{index} {a!r} {b!r}\n" for index, (a, b) in ranges)


def as_svm_scale_prints(X: Matrix, centre: Floats, scale: Floats) -> Floats:
    """Raw rows after ``svm-scale -r``, by its own arithmetic and to its digits.

    Examples
    --------
    >>> import numpy as np
    >>> from svmqp.io.libsvm_scaling import as_svm_scale_prints
    >>> as_svm_scale_prints(np.array([[1.0]]), np.zeros(1), np.array([3.0])).item()
    0.333333
    """
    low, high = centre - scale, centre + scale
    values, places = np.unique(-1 + 2 * (dense(X) - low) / (high - low), return_inverse=True)
    printed = np.array([float(f"{x:.{PRINTED_DIGITS}g}") for x in values.tolist()])
    return printed[places].reshape(X.shape)
