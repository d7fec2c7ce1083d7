"""A declared program as its user meets it: to read, to solve, and its solution."""

from svmqp.declared.program import Program, minimize
from svmqp.declared.solution import ProgramSolution

__all__ = ["Program", "ProgramSolution", "minimize"]
