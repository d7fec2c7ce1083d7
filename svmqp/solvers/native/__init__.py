"""The native engine: fast approximate methods that find which rows are near the margin."""

from svmqp.solvers.native.engine import propose

__all__ = ["propose"]
