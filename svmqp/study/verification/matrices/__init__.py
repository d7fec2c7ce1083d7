"""Name the differences between a hand-written QP's matrices and ours."""

from svmqp.study.verification.matrices.comparison import differences

__all__ = ["differences"]
