"""Mutation testing of the judges: does some test fail whenever one of their checks is weakened?

``python -m tests.mutation --help`` says how to run it. ``mutants`` makes the faults, ``trials``
runs the tests against each, and ``judges.toml`` says which code and which tests.
"""
