r"""Cut a displayed formula into pieces that fit a phone.

A problem written as ``\min J \quad\text{s.t.}\quad a, \quad b`` gets a line for each constraint.
Any other formula may wrap at each ``\quad`` or ``\qquad`` outside its braces and environments.
"""

import re

TOKENS = re.compile(r"\\begin\b|\\end\b|\\q?quad\b|\\.|[{}]")
DEPTH = {"{": 1, r"\begin": 1, "}": -1, r"\end": -1}
#: A sign that carries a sum on to the next line is spaced as an operator.
CONTINUATION = re.compile(r"(?<=\n)& ([+-]) ")
SUBJECT_TO = r"\text{s.t.}"
SENSE = re.compile(r"(\\m(?:in|ax)(?:_(?:\{[^{}]*\}|\\?\w+))?)(?:\\ )?(.*)", re.DOTALL)


def split(latex):
    pieces, start, depth = [], 0, 0
    for token in TOKENS.finditer(latex):
        depth += DEPTH.get(token[0], 0)
        if token[0].endswith("quad") and not depth:
            pieces.append(latex[start : token.start()])
            start = token.end()
    return [piece.strip() for piece in [*pieces, latex[start:]] if piece.strip()]


def pieces(latex):
    objective, *rest = split(CONTINUATION.sub(r"& {} \1 ", latex))
    if rest[:1] != [SUBJECT_TO] or not (stated := SENSE.fullmatch(objective)):
        return [objective, *rest]
    constraints = r" \\ & ".join(rest[1:])
    lines = rf"{stated[1]} \quad & {stated[2]} \\ {SUBJECT_TO} \quad & {constraints}"
    return [rf"\begin{{aligned}} {lines} \end{{aligned}}"]
