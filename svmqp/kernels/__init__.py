"""Kernels, their values, and the evaluators that sum f afresh for the judges."""
