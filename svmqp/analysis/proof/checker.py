"""Check a proof of a program's optimum. This file needs only Python and python-flint.

    python checker.py FILE

prints what FILE proves and exits with 0, or says why it proves nothing and exits with 1. Every
number below is an integer, a fraction or a ball that holds the true value. Nothing that a file
claims is believed: each claim is derived from the program and the evidence, and then compared.

A program has variables z, and functions w in a kernel's feature space. With v for z followed by
the functions' values w·φ(x) on their rows, it is

    minimise    ½ Σ r‖w‖² + ½ Σ R z² + c·v + constant
    subject to  a·v ≥ t (or = t) for each constraint,    some z ≥ 0

The evidence is a multiplier α for each constraint, and a point: z, and each w as Σ uᵢφ(xᵢ).

1. If α has its signs and bounds the Lagrangian below, that least value is at most the optimum.
2. If the point is feasible, its objective is at least the optimum. Inexact kernel values leave
   equalities in doubt. But if their Gram matrix exceeds σI, a move no longer than their miss over
   √σ meets them exactly. Every other claim then allows for such a move.
3. The Lagrangian is its least value plus at least ½r‖w − ŵ‖², with ŵ the multipliers' own w. So
   ½r‖w* − ŵ‖² is at most the gap.
4. In a problem of margins, given w*, each offset minimises a convex function of one variable. The
   ends of its optimal interval move by no more than the values w·φ(x) do.

The sections are: the program, exact numbers, kernel matrices, steps 1 to 3, step 4, the file, and
the report.
"""

import decimal
import hashlib
import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, get_args, get_origin

from flint import arb, arb_mat, ctx, fmpq, fmpq_mat, fmpz, fmpz_mat

if TYPE_CHECKING:
    type Rational = Any
else:
    Rational = fmpq

ZERO, ONE = fmpq(0), fmpq(1)
#: Limits on the work that a short file can ask for.
MAX_BITS, MAX_DEGREE, MAX_COLUMNS, MAX_KERNEL_VALUES, MAX_DIGITS = 4096, 20, 10**6, 10**7, 4 * 10**6


class Rejected(Exception):
    """The proof does not hold. The message says why."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise Rejected(fault)


# The program ######################################################################################


class Kernel(NamedTuple):
    """x·x′, (γx·x′ + coef0)^degree, exp(−γ‖x − x′‖²), tanh(γx·x′ + coef0), or the rows as K."""

    name: str
    gamma: float = 0.0
    coef0: float = 0.0
    degree: int = 1

    @property
    def is_rational(self) -> bool:
        return self.name not in ("rbf", "sigmoid")

    @property
    def is_positive(self) -> bool:
        """By a theorem, whatever the rows are."""
        return self.name in ("linear", "rbf") or (self.name == "polynomial" and self.coef0 >= 0)


class Function(NamedTuple):
    """One w for each output. In v, a row's outputs stand side by side."""

    kernel: Kernel
    r: Rational
    outputs: int
    columns: int
    #: Each row's entries that are not 0, by column. A float is a fraction too.
    rows: list[dict[int, float]]


class Constraint(NamedTuple):
    #: The coefficients that are not 0, by their place in v.
    a: dict[int, Rational]
    t: Rational
    equal: bool


class Program(NamedTuple):
    functions: list[Function]
    #: One for each entry of z.
    nonneg: list[bool]
    R: list[Rational]
    #: One for each entry of v.
    c: list[Rational]
    constant: Rational
    constraints: list[Constraint]


class Evidence(NamedTuple):
    #: The precision of kernel values, or 0 if all are rational.
    bits: int
    alpha: list[Rational]
    #: A problem of margins gives none of these. Its point follows from α.
    z: list[Rational]
    #: One for each of the functions' values in v.
    u: list[Rational]
    sigma: Rational


def require_well_formed(program: Program, bits: int) -> None:
    size = len(program.R)
    require(len(program.nonneg) == size, "nonneg and R differ in length")
    require(all(R >= 0 for R in program.R), "a variable has negative curvature")
    for kernel, r, outputs, columns, rows in program.functions:
        known = kernel.name in ("linear", "polynomial", "rbf", "sigmoid", "precomputed")
        require(known, "the kernel is unknown")
        require(kernel.gamma >= 0, "the kernel's gamma is negative")
        require(0 <= kernel.degree <= MAX_DEGREE, "the kernel's degree is out of range")
        require(r > 0 and outputs > 0 and rows, "a function has no norm, no output or no row")
        require(0 <= columns <= MAX_COLUMNS, "the number of columns is out of range")
        require(all(j < columns for row in rows for j in row), "a row has too many columns")
        size += outputs * len(rows)
    require(len(program.c) == size, "c needs one entry for each unknown")
    inside = all(k < size for constraint in program.constraints for k in constraint.a)
    require(inside, "a constraint has an unknown that the program lacks")
    exact = all(function.kernel.is_rational for function in program.functions)
    require(bits == 0 if exact else 0 < bits <= MAX_BITS, "its precision is not the kernel's")


# Exact numbers ####################################################################################

#: Square roots, and bounds that are not exact, are rounded outward in about this bit of the error.
SPARE_BITS = 16


def rational(x: Any) -> Rational:
    """The number that a float or a Fraction is, with no rounding."""
    return fmpq(*x.as_integer_ratio())


def over_one_denominator(values: Sequence[Rational]) -> tuple[list[Any], Any]:
    """Integers, and the denominator that they share."""
    denominator = fmpz(1)
    for x in values:
        if denominator % x.q:
            denominator = denominator.lcm(x.q)
    return [x.p * (denominator // x.q) for x in values], denominator


def root(x: Rational) -> Rational:
    """A number that is at least √x, and is 0 if x is."""
    unit = fmpq(2) ** ((x.p.bit_length() - x.q.bit_length()) // 2 - SPARE_BITS)
    return (fmpz.isqrt((x / unit**2).ceil()) + 1) * unit if x else ZERO


def around(x: Rational, error: Rational) -> tuple[Rational, Rational]:
    """x ∓ error, rounded outward to keep the fractions short."""
    if not error:
        return x, x
    unit = fmpq(2) ** (error.p.bit_length() - error.q.bit_length() - SPARE_BITS)
    return ((x - error) / unit).floor() * unit, ((x + error) / unit).ceil() * unit


def dot(a: dict[int, Rational], v: Sequence[Rational]) -> Rational:
    return sum((x * v[k] for k, x in a.items() if v[k]), ZERO)


def _spread(a: dict[int, Rational], doubt: Sequence[Rational]) -> Rational:
    """The most by which a·v changes if each entry of v changes by its doubt."""
    return sum((abs(x) * doubt[k] for k, x in a.items() if doubt[k]), ZERO)


def _mean(values: Sequence[Rational]) -> Rational:
    return sum(values) / len(values)


# Kernel matrices ##################################################################################

#: Balls are computed to this many more bits than are kept, so that each is narrower than a unit.
GUARD_BITS = 64
#: The exact test of a matrix takes about rows⁴ steps: seconds at this size.
EXACT_ROWS = 150
#: The precision of the quick test, which decides matrices that are not nearly singular.
FACTOR_BITS = 120
#: Constants to add to a conditionally positive K, as multiples of its largest entry, in search of
#: one that makes it positive. A smaller one gives tighter bounds on b.
LIFTS = (0, 2**8, 2**32)


def is_semidefinite(K: list[list[Any]]) -> bool:
    """True only if uᵀKu ≥ 0 for every u, where K is a symmetric matrix of integers.

    False if not, or if that is too costly to decide.
    """
    if not any(map(any, K)) or _is_congruent_to_dominant(K):
        return True
    if len(K) > EXACT_ROWS:
        # A symmetric matrix has the inertia of its block on a basis of its columns, plus zeros.
        echelon, _, rank = fmpz_mat(K).rref()
        basis = [next(j for j, x in enumerate(row) if x) for row in echelon.tolist()[:rank]]
        return rank < len(K) and is_semidefinite([[K[i][j] for j in basis] for i in basis])
    # The roots of det(xI + K) are real, so none is positive just if no coefficient is negative.
    return all(c >= 0 for c in (-fmpz_mat(K)).charpoly().coeffs())


def _is_congruent_to_dominant(K: list[list[Any]]) -> bool:
    """Whether WKWᵀ is strictly diagonally dominant, for a guess at W. Then K is definite."""
    with ctx.workprec(FACTOR_BITS):
        try:
            W = _inverse_factor(K)
        except ArithmeticError:
            return False
        product = (W * arb_mat(K) * W.transpose()).tolist()
        return all(2 * row[i] > sum(map(abs, row)) for i, row in enumerate(product))


def _inverse_factor(K: list[list[Any]]) -> Any:
    """Roughly the inverse of Cholesky's factor, by halves. It need not be trusted."""
    if len(K) == 1:
        if not K[0][0] > 0:
            raise ArithmeticError
        return arb_mat([[arb(K[0][0]).rsqrt().mid()]])
    half = len(K) // 2
    first = _inverse_factor([row[:half] for row in K[:half]])
    L = (arb_mat([row[:half] for row in K[half:]]) * first.transpose()).mid()
    rest = arb_mat([row[half:] for row in K[half:]]) - L * L.transpose()
    second = _inverse_factor(rest.mid().tolist())
    corner = (-second * L * first).mid().tolist()
    top = [row + [0] * (len(K) - half) for row in first.tolist()]
    return arb_mat(top + [a + b for a, b in zip(corner, second.tolist(), strict=True)])


class Gram:
    """K on a function's distinct rows, in integers over one denominator, once it is known convex.

    The Gaussian and sigmoid kernels' values are enclosed in balls, and then rounded to a multiple
    of 2^−bits. Where the offsets fix Σu (``affine``), K need be positive only on Σu = 0. If some
    rows are ``idle``, so that their u must be 0, it need be positive only on the others.

    Attributes
    ----------
    place : list of int
        For each of the function's rows, which distinct row it is.
    error
        No entry is further than this from the true one.
    reach_squared
        A bound on ‖φ(x)‖² over the rows, or with ``affine`` on ‖φ(x) − φ(x′)‖².
    covered : set of int
        The distinct rows on which K is positive, so that w determines f.
    """

    def __init__(
        self, function: Function, bits: int, *, affine: bool = False, idle: Iterable[int] = ()
    ) -> None:
        self.kernel, self.width = function.kernel, function.columns
        self.bits = 0 if self.kernel.is_rational else bits
        self.error = fmpq(2, 2**bits) if self.bits else ZERO
        self._read(function.rows)
        self._columns: dict[int, list[Any]] = {}
        longest = max(self._norms)
        (largest,), self.denominator = self._of_products([longest], [longest], longest)
        # A polynomial's values can be far longer than any rounded one, and then count as several.
        self._bulk = max(largest.bit_length(), self.denominator.bit_length()) // (MAX_BITS + 2) + 1
        self.covered = set(range(self.n))
        if self.kernel.is_positive:  # then the longest row has the largest entry
            self.reach_squared = fmpq(largest, self.denominator) + self.error
            return
        if self.kernel.name == "precomputed":
            _require_symmetric(function)
        self._positive = self.exceeds(self.covered)
        if not (self._positive or (affine and self.exceeds(self.covered, affine=True))):
            busy = set(range(len(self.place))).difference(idle)
            self.covered = {self.place[row] for row in busy}
            require(
                len(self.covered) < self.n and self.exceeds(self.covered, affine=affine),
                "the kernel matrix, taken exactly, could not be shown to be positive "
                "semidefinite. Rounding usually makes a singular one indefinite. Name the kernel "
                "instead of precomputing it, or add a little to the diagonal",
            )
        self.reach_squared = 4 * (fmpq(self._largest(), self.denominator) + self.error)

    def _read(self, rows: list[dict[int, float]]) -> None:
        """Keep the distinct rows, times ``scale``, by row and by feature."""
        places: dict[Any, int] = {}
        self.place = [places.setdefault(tuple(sorted(row.items())), len(places)) for row in rows]
        self._original = {place: row for row, place in enumerate(self.place)}
        ratios = {x: x.as_integer_ratio() for row in places for _, x in row}
        self.n, self.scale = len(places), max((q for _, q in ratios.values()), default=1)
        whole = {x: p * (self.scale // q) for x, (p, q) in ratios.items()}  # each q is a power of 2
        self._rows = [{j: whole[x] for j, x in row} for row in places]
        self._norms = [sum(x * x for x in row.values()) for row in self._rows]
        self._features: dict[int, dict[int, int]] = defaultdict(dict)
        for i, row in enumerate(self._rows):
            for j, x in row.items():
                self._features[j][i] = x

    def _products(self, vector: dict[int, Any]) -> list[Any]:
        """Each row's inner product with a sparse vector."""
        products = [0] * self.n
        for j, factor in vector.items():
            for i, x in self._features[j].items():
                products[i] += factor * x
        return products

    def _of_products(self, products: list[Any], norms: list[int], norm: int) -> tuple[Any, Any]:
        """Kernel values and their denominator, from rows' inner products with one other row."""
        name, gamma = self.kernel.name, rational(self.kernel.gamma) / self.scale**2
        if name in ("linear", "precomputed"):
            return products, self.scale**2 if name == "linear" else self.scale
        if name == "rbf":
            pairs = zip(products, norms, strict=True)
            return self._rounded(arb.exp, [(2 * x - n - norm) * gamma.p for x, n in pairs], gamma.q)
        (slope, constant), below = over_one_denominator([gamma, rational(self.kernel.coef0)])
        arguments = [x * slope + constant for x in products]
        if name == "polynomial":
            return [x**self.kernel.degree for x in arguments], below**self.kernel.degree
        return self._rounded(arb.tanh, arguments, below)

    def _rounded(self, function: Any, arguments: list[Any], below: Any) -> tuple[Any, Any]:
        """``function(arguments / below)`` in units of 2^−bits, each wrong by less than two."""
        unit, values = fmpz(2) ** self.bits, []
        with ctx.workprec(self.bits + GUARD_BITS):
            for argument in arguments:
                ball = function(arb(argument) / below) * unit
                values.append(ball.mid().floor().unique_fmpz())
                require(abs(ball - values[-1]) < 2, "a kernel value is not accurate enough")
        return values, unit

    def columns(self, wanted: Sequence[int]) -> list[list[Any]]:
        """The numerators of these columns of K."""
        new, given = set(wanted).difference(self._columns), self.kernel.name == "precomputed"
        size = (len(self._columns) + len(new)) * self.n * self._bulk
        require(size <= MAX_KERNEL_VALUES, "K is too large to compute")
        for i in new:
            products = self._products({self._original[i]: 1} if given else self._rows[i])
            self._columns[i] = self._of_products(products, self._norms, self._norms[i])[0]
        return [self._columns[i] for i in wanted]

    def block(self, rows: Sequence[int]) -> list[list[Any]]:
        """The same for a square block."""
        return [[column[i] for i in rows] for column in self.columns(rows)]

    def _combined(self, numerators: list[Any]) -> dict[int, Any]:
        w: dict[int, Any] = defaultdict(int)
        for row, factor in zip(self._rows, numerators, strict=True):
            for j, x in row.items() if factor else ():
                w[j] += factor * x
        return w

    def normal(self, u: Sequence[Rational]) -> list[Rational]:
        """Xᵀu, which is w for the linear kernel."""
        numerators, below = over_one_denominator(u)
        w = self._combined(numerators)
        return [fmpq(w.get(j, 0), below * self.scale) for j in range(self.width)]

    def times(self, u: Sequence[Rational]) -> list[Rational]:
        """Ku, each entry to within ``error``·Σ|u|."""
        numerators, below = over_one_denominator(u)
        if self.kernel.name == "linear":
            values = self._products(self._combined(numerators))
        else:
            values, support = [0] * self.n, [i for i, factor in enumerate(numerators) if factor]
            for i, column in zip(support, self.columns(support), strict=True):
                values = [y + numerators[i] * x for y, x in zip(values, column, strict=True)]
        return [fmpq(value, below * self.denominator) for value in values]

    def exceeds(self, rows: Iterable[int], *, affine: bool = False, lift: int = 0) -> bool:
        """Whether the true uᵀKu ≥ 0 on these rows, or with ``affine`` where Σu = 0.

        ``lift``/denominator is first added to every entry.
        """
        K = [[x + lift for x in row] for row in self.block(sorted(rows))]
        # The error, as a matrix, has a norm of at most its order times its largest entry.
        for i, row in enumerate(K):
            row[i] -= len(K) * (self.error * self.denominator).p
        if affine:
            K = [[x - y[0] - K[0][j] + K[0][0] for j, x in enumerate(y) if j] for y in K[1:]]
        return is_semidefinite(K)

    def radius_squared(self) -> Rational | None:
        """A bound on ‖φ(x)‖² where Σu is fixed, or None if no such φ is found.

        A constant added to K then changes no difference of two w's, so any that makes K positive
        supplies φ. There may be none: −‖x − x′‖² lets b change while w stays the same.
        """
        if self.kernel.is_positive:
            return self.reach_squared
        for lift in (factor * self._largest() for factor in LIFTS):
            if self._positive or self.exceeds(self.covered, lift=lift):
                return fmpq(self._largest() + lift, self.denominator) + self.error
        return None

    def _largest(self) -> Any:
        """The largest numerator in K, in magnitude."""
        return max(max(map(abs, column)) for column in self.columns(range(self.n)))


def _require_symmetric(function: Function) -> None:
    K = function.rows
    require(function.columns == len(K), "the kernel matrix is not square")
    mirrored = all(K[j].get(i) == x for i, row in enumerate(K) for j, x in row.items())
    require(mirrored, "the kernel matrix is not symmetric")


# Steps 1 to 3: any program ########################################################################


class Evaluated(NamedTuple):
    """w = Σ uᵢφ(xᵢ)."""

    #: On the distinct rows.
    u: list[Rational]
    #: w·φ(x) on every row, and a bound on the error in each.
    values: list[Rational]
    noise: Rational
    #: At least ‖w‖².
    square: Rational


class Output(NamedTuple):
    """One w, and the places of its values in v."""

    gram: Gram
    r: Rational
    span: slice

    def evaluate(self, coefficients: Sequence[Rational]) -> Evaluated:
        """The w that has these coefficients, which are laid out as v is."""
        u = [ZERO] * self.gram.n
        for i, x in zip(self.gram.place, coefficients[self.span], strict=True):
            u[i] += x
        values, size = self.gram.times(u), sum(map(abs, u))
        noise = self.gram.error * size
        square = sum(map(fmpq.__mul__, u, values, strict=True)) + noise * size
        return Evaluated(u, [values[i] for i in self.gram.place], noise, square)


class Point(NamedTuple):
    """Some true point meets the equalities, and is within ``doubt`` of each entry of ``v``."""

    v: list[Rational]
    doubt: list[Rational]
    #: At least its Σ r‖w‖².
    norms: Rational


def outputs_of(program: Program, grams: Sequence[Gram]) -> list[Output]:
    outputs, start = [], len(program.R)
    for function, gram in zip(program.functions, grams, strict=True):
        step = function.outputs
        end = start + step * len(function.rows)
        outputs += [Output(gram, function.r, slice(start + k, end, step)) for k in range(step)]
        start = end
    return outputs


def forces_of(program: Program, alpha: Sequence[Rational]) -> list[Rational]:
    """Σαa − c. The Lagrangian is the squares, less forces·v, plus α·t and the constant."""
    require(len(alpha) == len(program.constraints), "it needs one multiplier per constraint")
    forces = [-c for c in program.c]
    for constraint, multiplier in zip(program.constraints, alpha, strict=True):
        require(constraint.equal or multiplier >= 0, "a multiplier is negative")
        for k, x in constraint.a.items() if multiplier else ():
            forces[k] += multiplier * x
    return forces


def lower_bound(
    program: Program, outputs: list[Output], alpha: Sequence[Rational], forces: list[Rational]
) -> tuple[Rational, list[Evaluated]]:
    """Step 1. Also the multipliers' own functions, whose u is force / r."""
    pairs = zip(program.constraints, alpha, strict=True)
    least = program.constant + sum(constraint.t * multiplier for constraint, multiplier in pairs)
    for force, R, nonneg in zip(forces, program.R, program.nonneg, strict=False):
        if force > 0 or (force < 0 and not nonneg):
            require(R, "the multipliers do not meet the dual's constraints")
            least -= force**2 / (2 * R)
    u = list(forces)
    for output in outputs:
        u[output.span] = [force / output.r for force in forces[output.span]]
    own = [output.evaluate(u) for output in outputs]
    return least - sum(o.r * w.square for o, w in zip(outputs, own, strict=True)) / fmpq(2), own


def point_of(
    program: Program,
    outputs: list[Output],
    z: Sequence[Rational],
    functions: list[Evaluated],
    sigma: Rational,
    pinned: Iterable[list[int]] = (),
) -> Point:
    """The point, with the doubt that comes of the kernel's error and of the move in step 2.

    Each of ``pinned`` lists the places of equal rows' values. The move also gives those exactly
    the value that was computed.
    """
    v, doubt = [*z, *[ZERO] * (len(program.c) - len(z))], [ZERO] * len(program.c)
    for output, w in zip(outputs, functions, strict=True):
        v[output.span], doubt[output.span] = w.values, [w.noise] * len(w.values)
    held = [(constraint.a, constraint.t) for constraint in program.constraints if constraint.equal]
    held += [({places[0]: ONE}, v[places[0]]) for places in pinned]
    miss = sum((abs(dot(a, v) - t) + _spread(a, doubt)) ** 2 for a, t in held)
    move = norms = ZERO
    if miss:
        apart = sigma > 0 and _exceeds(len(z), outputs, [a for a, _ in held], sigma)
        require(apart, "its equalities, or its rows with both labels, are too nearly dependent")
        move = root(miss / sigma)
    for k in {k for a, _ in held for k in a if k < len(z)}:  # no other entry of z moves
        doubt[k] = move
    for output, w in zip(outputs, functions, strict=True):
        doubt[output.span] = [w.noise + move * root(output.gram.reach_squared)] * len(w.values)
        longer = move * (2 * root(w.square) + move) if move else ZERO
        norms += output.r * (w.square + longer)
    for k in (k for places in pinned for k in places):
        doubt[k] = ZERO
    return Point(v, doubt, norms)


def inner_products(output: Output, rows: Sequence[dict[int, Rational]]) -> tuple[Any, Rational]:
    """S K Sᵀ, for the rows' coefficients S on one w, and a bound on the norm of its error."""
    gram = output.gram
    place = dict(zip(range(output.span.stop)[output.span], gram.place, strict=True))
    S = [(i, place[k], x) for i, a in enumerate(rows) for k, x in a.items() if k in place]
    used = sorted({j for _, j, _ in S})
    left, K = _matrix(len(rows), used, S), fmpz_mat(gram.block(used))
    # An error of η in each entry of K changes xᵀSKSᵀx by at most η Σᵢ (Σⱼ abs(Sᵢⱼ))² xᵀx.
    error = gram.error * sum(sum(abs(x) for k, x in a.items() if k in place) ** 2 for a in rows)
    return left * K * left.transpose() / gram.denominator, error


def _matrix(height: int, columns: list[int], entries: list[tuple[int, int, Rational]]) -> Any:
    M, place = fmpq_mat(height, len(columns)), {j: k for k, j in enumerate(columns)}
    for i, j, x in entries:
        M[i, place[j]] += x
    return M


def _exceeds(
    variables: int, outputs: list[Output], rows: list[dict[int, Rational]], sigma: Rational
) -> bool:
    """Whether the rows' true Gram matrix, over z and every w, exceeds σI."""
    require(len(rows) ** 2 <= MAX_KERNEL_VALUES, "it has too many equalities")
    entries = [(i, k, x) for i, a in enumerate(rows) for k, x in a.items() if k < variables]
    E = _matrix(len(rows), sorted({k for _, k, _ in entries}), entries)
    H, least = E * E.transpose(), sigma
    for products, error in (inner_products(output, rows) for output in outputs):
        H, least = H + products, least + error
    for i in range(len(rows)):
        H[i, i] -= least
    return is_semidefinite(H.numer_denom()[0].tolist())


def upper_bound(program: Program, point: Point) -> Rational:
    """Step 2."""
    v, doubt, squares = point
    for x, error, R, nonneg in zip(v, doubt, program.R, program.nonneg, strict=False):
        require(not nonneg or x >= error, "a variable is negative")
        squares += R * (abs(x) + error) ** 2 if R else ZERO
    for a, t, equal in program.constraints:
        require(equal or dot(a, v) >= t + _spread(a, doubt), "the point breaks a constraint")
    prices = {k: c for k, c in enumerate(program.c) if c}
    return squares / 2 + dot(prices, v) + _spread(prices, doubt) + program.constant


def _bounds(program: Program, lower: Rational, upper: Rational) -> dict[str, Any]:
    """Step 3."""
    w_error = max((root(2 * (upper - lower) / f.r) for f in program.functions), default=ZERO)
    return {"objective": around((lower + upper) / 2, (upper - lower) / 2), "w_error": w_error}


def conclude_optimum(program: Program, grams: Sequence[Gram], evidence: Evidence) -> dict[str, Any]:
    """Bounds on the objective, and on the distance from the multipliers' w to the optimal one."""
    _, alpha, z, u, sigma = evidence
    fits = len(z) == len(program.R) and len(z) + len(u) == len(program.c)
    require(fits, "its point does not fit the program")
    outputs = outputs_of(program, grams)
    lower, _ = lower_bound(program, outputs, alpha, forces_of(program, alpha))
    point = point_of(program, outputs, z, [output.evaluate(z + u) for output in outputs], sigma)
    return _bounds(program, lower, upper_bound(program, point))


# Step 4: a problem of margins #####################################################################


class Margin(NamedTuple):
    row: int
    sign: int
    target: Rational
    #: 0 for a row without weight, which then constrains nothing.
    price: Rational
    group: int


class Margins(NamedTuple):
    """A program that is this problem, with an offset c for each group::

        minimise   ½‖w‖² + Σ totals[g]·c[g] + Σ price·loss(shortfall)
        shortfall = target − sign·(w·φ(x[row]) + c[group])

    The loss is max(·, 0) or its square, or else (``"hard"``) no shortfall may be positive. Under a
    budget the last sum leaves the objective, and may not exceed the budget. One offset is the
    intercept b. Two are b ± a level (ρ or ε) that is not negative. With none, c is 0, or is a b
    that adds b²/(2·bias_squared) to the objective.
    """

    constraints: list[Margin]
    loss: str
    totals: list[Rational]
    budget: Rational | None
    bias_squared: Rational
    #: The places in z of the intercept and the level, each with its sign, and of each slack.
    intercept: tuple[int, int] | None
    level: tuple[int, int] | None
    slacks: list[int | None]

    def gram(self, program: Program, bits: int) -> Gram:
        (function,) = program.functions
        idle = set(range(len(function.rows))) - {c.row for c in self.constraints if c.price}
        return Gram(function, bits, affine=bool(self.totals), idle=idle)


def _expect(condition: object) -> None:
    require(condition, "the program is no problem of margins")


def _one_sign(coefficients: list[Rational]) -> int:
    _expect(coefficients[0] in (1, -1) and all(x == coefficients[0] for x in coefficients))
    return int(coefficients[0])


def margins_of(program: Program) -> Margins:
    """Read a program as a problem of margins. Any term that has no place there is refused."""
    size, rows = len(program.R), program.constraints
    _expect([(f.r, f.outputs) for f in program.functions] == [(1, 1)])
    _expect(not (program.constant or any(program.c[size:]) or any(row.equal for row in rows)))
    limit = rows[-1] if rows and all(k < size for k in rows[-1].a) else None
    rows = rows[:-1] if limit else rows
    values = [[(k - size, x) for k, x in row.a.items() if k >= size] for row in rows]
    _expect(rows and all(len(terms) == 1 and abs(terms[0][1]) == 1 for terms in values))
    signs = [int(x) for ((_, x),) in values]

    uses = Counter(k for row in rows for k in row.a if k < size)
    shared = [k for k in range(size) if not program.nonneg[k] or uses[k] > 1]
    totals, bias_squared, intercept, level = _offsets(program, rows, signs, shared)
    own = [[k for k in row.a if k < size and k not in shared] for row in rows]
    _expect(all([row.a[k] for k in ks] in ([], [1]) for row, ks in zip(rows, own, strict=True)))
    _expect(not any(program.c[k] for k in range(size) if not uses[k]))
    slacks = [places[0] if places else None for places in own]
    loss, prices = _losses(program, slacks, limit)
    _expect((loss == "plain" and not limit) or not any(totals))
    constraints = [
        Margin(terms[0][0], sign, row.t, price, int(level is not None and sign < 0))
        for terms, sign, row, price in zip(values, signs, rows, prices, strict=True)
    ]
    budget = -limit.t if limit and limit.t else None
    return Margins(constraints, loss, totals, budget, bias_squared, intercept, level, slacks)


def _offsets(
    program: Program, rows: list[Constraint], signs: list[int], shared: list[int]
) -> tuple[list[Rational], Rational, Any, Any]:
    """The totals, the bias, the intercept and the level, from the variables that are no slack."""
    if not shared:
        return [], ZERO, None, None
    b, *others = sorted(shared, key=program.nonneg.__getitem__)
    _expect(not program.nonneg[b] and len(others) <= 1)
    intercept = b, _one_sign([row.a.get(b, 0) * s for row, s in zip(rows, signs, strict=True)])
    if not others and not program.R[b]:
        return [program.c[b] * intercept[1]], ZERO, intercept, None
    _expect(not program.c[b])
    if not others:
        return [], 1 / program.R[b], intercept, None
    (k,) = others
    level = k, _one_sign([row.a.get(k, 0) for row in rows])
    half = program.c[k] * level[1] / 2
    _expect(program.nonneg[k] and half > 0 and not (program.R[b] or program.R[k]))
    return [half, -half], ZERO, intercept, level


def _losses(
    program: Program, slacks: list[int | None], limit: Constraint | None
) -> tuple[str, list[Rational]]:
    """The loss, and each margin's price."""
    costs = [(program.c[k], program.R[k] / 2) for k in slacks if k is not None]
    plain, squared = (any(cost[power] for cost in costs) for power in (0, 1))
    if limit:
        _expect(limit.a == dict.fromkeys(slacks, -1) and not (plain or squared))
        return "plain" if limit.t else "hard", [ONE] * len(slacks)
    if not (plain or squared):  # slack that costs nothing switches its row off
        return "hard", [ONE if k is None else ZERO for k in slacks]
    _expect(len(costs) == len(slacks) and not (plain and squared))
    _expect(all(c >= 0 for c, _ in costs))
    return "plain" if plain else "squared", [c + R for c, R in costs]


def _with_budget(program: Program, margins: Margins, alpha: Sequence[Rational]) -> list[Rational]:
    """The margins' multipliers, and for a budget the least one that they allow."""
    require(len(alpha) == len(margins.constraints), "it needs one multiplier per constraint")
    if len(program.constraints) == len(alpha):
        return list(alpha)
    return [*alpha, max(alpha)]


def conclude_margins(
    program: Program, margins: Margins, gram: Gram, alpha: Sequence[Rational]
) -> dict[str, Any]:
    """The claims of any program, and those about b and the rows. The point is the best for ŵ."""
    outputs, alpha = outputs_of(program, [gram]), _with_budget(program, margins, alpha)
    forces = forces_of(program, alpha)
    lower, (w,) = lower_bound(program, outputs, alpha, forces)
    # Then no offset lowers the cost for ever, even if the level may be negative.
    require(not (margins.level and forces[margins.level[0]]), "the multipliers miss their total")
    # Then w* ≠ 0, and no b leaves any budget unspent, or a shorter w would do.
    require(margins.budget is None or lower > 0, "the margin may be unbounded")

    intervals = [optimal_offsets(margins, w.values, g) for g in range(len(margins.totals))]
    offsets = [_mean([end for end in ends if end is not None] or [ZERO]) for ends in intervals]
    offsets = offsets or [margins.bias_squared * sum(w.u)]
    point, shortfalls = _best_point(program, margins, outputs, w, offsets)
    claims = _bounds(program, lower, upper_bound(program, point))

    b, w_error = _mean(offsets), claims["w_error"]
    noise = w.noise + _crossing(margins, intervals, offsets)
    drift = noise + w_error * root(gram.reach_squared + margins.bias_squared)
    if intervals:
        # Unlike f, the offsets feel a shift that is common to all rows, which the reach may miss.
        radius_squared = gram.radius_squared() if w_error else ZERO
        b_error = None if radius_squared is None else noise + w_error * root(radius_squared)
        ends = [None if None in side else _mean(side) for side in zip(*intervals, strict=True)]
        f_error = 2 * drift
    else:  # a penalised b is one more entry of w, in step 3 too
        b_error, ends, f_error = w_error * root(margins.bias_squared), [b, b], drift
    linear = gram.kernel.name == "linear"
    claims["w"] = tuple(around(x, w_error) for x in gram.normal(w.u)) if linear else None
    claims["b_interval"] = _end(ends[0], b_error, -inf), _end(ends[1], b_error, inf)
    return claims | _row_claims(margins, gram, [x + b for x in w.values], shortfalls, f_error)


def _row_claims(
    margins: Margins, gram: Gram, f: list[Rational], shortfalls: list[Rational], f_error: Rational
) -> dict[str, Any]:
    """Each row's optimal f, and its side of the margin where the error leaves no doubt."""
    known = [i in gram.covered for i in gram.place]
    worst: dict[int, Rational] = {}
    for c, shortfall in zip(margins.constraints, shortfalls, strict=True):
        if known[c.row]:
            worst[c.row] = max(shortfall, worst.get(c.row, shortfall))
    rows = sorted(worst)
    return {
        "decision": tuple(around(x, f_error) if known[row] else None for row, x in enumerate(f)),
        "violating": tuple(row for row in rows if worst[row] > f_error),
        "on_margin": tuple(row for row in rows if worst[row] == 0 == f_error),
        "satisfied": tuple(row for row in rows if worst[row] < -f_error),
    }


def contested(margins: Margins, gram: Gram) -> set[int]:
    """Under a budget and the Gaussian kernel, the distinct rows that appear with both labels.

    They may use up the whole budget, and then leave no room for error in their values.
    """
    if margins.budget is None or gram.kernel.name != "rbf":
        return set()
    sides = [{gram.place[c.row] for c in margins.constraints if c.sign == s} for s in (1, -1)]
    return sides[0] & sides[1]


def _best_point(
    program: Program, margins: Margins, outputs: list[Output], w: Evaluated, offsets: list[Rational]
) -> tuple[Point, list[Rational]]:
    """w with these offsets and just enough slack, for step 2 to judge. Also the shortfalls."""
    z, gram = [ZERO] * len(program.R), outputs[0].gram
    if margins.intercept:
        z[margins.intercept[0]] = margins.intercept[1] * _mean(offsets)
    if margins.level:
        z[margins.level[0]] = max(margins.level[1] * (offsets[0] - offsets[1]) / 2, ZERO)
    pinned: dict[int, list[int]] = {i: [] for i in contested(margins, gram)}
    for k, i in enumerate(gram.place, len(z)):
        if i in pinned:
            pinned[i].append(k)
    point = point_of(program, outputs, z, [w], fmpq(1, 2 ** (gram.bits // 4)), pinned.values())
    shortfalls = []
    for (a, t, _), slack in zip(program.constraints, margins.slacks, strict=False):
        shortfalls.append(t - dot(a, point.v))
        if slack is not None:
            point.v[slack] = max(shortfalls[-1] + _spread(a, point.doubt), ZERO)
    return point, shortfalls


def optimal_offsets(margins: Margins, values: Sequence[Rational], group: int) -> list[Any]:
    """The lowest and the highest optimal offset, given w. None where there is no end."""
    members = [c for c in margins.constraints if c.price and c.group == group]
    kinks = [(c.sign * c.target - values[c.row], c.sign, c.price) for c in members]
    mirrored = [(-kink, -sign, price) for kink, sign, price in kinks]
    lowest = _lowest(margins.loss, margins.totals[group], kinks)
    highest = _lowest(margins.loss, -margins.totals[group], mirrored)
    return [lowest, None if highest is None else -highest]


def _lowest(loss: str, total: Rational, kinks: list[tuple[Rational, int, Rational]]) -> Any:
    """The least c that minimises total·c + Σ price·loss(sign·(kink − c))."""
    falling = [(kink, price) for kink, sign, price in kinks if sign > 0]
    slope = total - sum(price for _, price in falling)
    if slope >= 0:
        return None
    if loss == "hard":
        return max(kink for kink, _ in falling)
    if loss == "plain":
        for kink, _, price in sorted(kinks):
            slope += price
            if slope >= 0:
                return kink
    else:  # total is 0, and between two kinks half the slope is rate·c − pull
        rate, pull = -slope, sum(p * kink for kink, p in falling)
        for kink, sign, price in sorted(kinks):
            if rate * kink >= pull:
                return pull / rate
            rate, pull = rate - sign * price, pull - sign * price * kink
    raise AssertionError("feasible multipliers bound the objective below")


def _crossing(margins: Margins, intervals: list[list[Any]], offsets: list[Rational]) -> Rational:
    """How far two offsets, each chosen alone, are in the order that makes the level negative.

    Keeping the level at 0 instead moves neither by more. At the optimum of a ν form this is 0.
    """
    if not margins.level:
        return ZERO
    side, pairs = margins.level[1], [*zip(*intervals, strict=True), offsets]
    finite = [pair for pair in pairs if None not in pair]
    require(side < 0 or finite == pairs, "the level costs more than all the slack that it saves")
    return max(ZERO, *(side * (second - first) for first, second in finite))


def _end(end: Rational | None, error: Rational | None, endless: float) -> tuple[Any, Any]:
    """Bounds on one end of b's interval."""
    if end is None:
        return endless, endless
    return (-inf, inf) if error is None else around(end, error)


def require_inseparable(
    program: Program, margins: Margins, gram: Gram, weights: Sequence[Rational]
) -> None:
    """If Σ weight·y·φ(x) = 0, then Σ weight·y·f(x) = 0 for every f, and some y·f(x) ≤ 0."""
    require(margins.loss == "hard", "the problem allows slack")
    require(all(c.target > 0 for c in margins.constraints), "a margin has no height")
    outputs, alpha = outputs_of(program, [gram]), _with_budget(program, margins, weights)
    _, (w,) = lower_bound(program, outputs, alpha, forces_of(program, alpha))
    require(sum(weights) == 2, "the weights do not add up to 2")
    same = w.square == 0 and not (margins.intercept and sum(w.u))
    require(same, "the classes' weighted means differ")


def conclude(theorem: str, program: Program, evidence: Evidence) -> dict[str, Any]:
    """Every claim that follows, by name. Raises if the evidence proves nothing."""
    require(theorem in ("optimum", "margins", "not separable"), "its theorem is unknown")
    require_well_formed(program, evidence.bits)
    if theorem == "optimum":
        grams = [Gram(function, evidence.bits) for function in program.functions]
        return conclude_optimum(program, grams, evidence)
    require(not (evidence.z or evidence.u or evidence.sigma), "this theorem takes no point")
    margins = margins_of(program)
    gram = margins.gram(program, evidence.bits)
    if theorem == "margins":
        return conclude_margins(program, margins, gram, evidence.alpha)
    require_inseparable(program, margins, gram, evidence.alpha)
    return {}


# The file #########################################################################################

FORMAT, VERSION = "svmqp-proof", 1


class Document(NamedTuple):
    """A file's JSON. Each record is an object, and each fraction is a string, as in "-2/3"."""

    format: str
    version: int
    #: For a reader. It is neither checked nor repeated.
    note: str
    theorem: str
    #: Any of those that follow, by name.
    claims: dict[str, Any]
    program: Program
    evidence: Evidence


def written(value: Any) -> Any:
    """The JSON for a record, a claim or a number."""
    if isinstance(value, fmpq | float):
        return str(rational(value) if type(value) is float and abs(value) < inf else value)
    if hasattr(value, "_fields"):
        return {name: written(x) for name, x in zip(value._fields, value, strict=True)}
    if isinstance(value, dict):
        return {str(key): written(value[key]) for key in sorted(value)}
    return list(map(written, value)) if isinstance(value, list | tuple) else value


def _read(kind: Any, value: Any, where: str) -> Any:
    """JSON as the type that an annotation above names."""
    if kind in (fmpq, float):
        return _number(kind, value, where)
    record, parts = hasattr(kind, "_fields"), get_args(kind)
    expected = dict if record else get_origin(kind) or kind
    require(type(value) is expected, f"{where} must be of the type {expected.__name__}")
    if record:
        fields = kind.__annotations__
        require(set(value) == set(fields), f"{where} must have just the keys {', '.join(fields)}")
        return kind(*(_read(fields[name], value[name], name) for name in fields))
    if expected is list:
        return [_read(parts[0], x, where) for x in value]
    if expected is dict and parts[0] is int:
        places = all(re.fullmatch("0|[1-9][0-9]{0,8}", key) for key in value)
        require(places, f"the keys in {where} must be places, counted from 0")
        return {int(k): x for k, text in value.items() if (x := _number(parts[1], text, where))}
    return value


def _number(kind: type, text: Any, where: str) -> Any:
    parts = type(text) is str and re.fullmatch("(-?[0-9]+)(?:/([1-9][0-9]*))?", text)
    if not parts:
        raise Rejected(f'a number in {where} is not written as "3" or "-2/3"')
    require(len(text) <= MAX_DIGITS, f"a number in {where} has over {MAX_DIGITS:,} digits")
    x = fmpq(fmpz(parts[1]), fmpz(parts[2] or 1))
    if kind is fmpq:
        return x
    near = int(x.p) / int(x.q) if abs(x) <= _LARGEST_FLOAT else 0.0
    require(rational(near) == x, f"a number in {where} is not one that a float64 can hold")
    return near


_LARGEST_FLOAT = rational(sys.float_info.max)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Readers of JSON differ on which of two values for a key counts."""
    require(len(found := dict(pairs)) == len(pairs), "an object has a key twice")
    return found


def parse(content: bytes) -> Document:
    try:
        found = json.loads(content, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise Rejected(f"the file is not JSON, or is cut short, at line {error.lineno}") from None
    except ValueError, RecursionError:
        raise Rejected("the file is not text, or has an endless number or nesting") from None
    require(type(found) is dict and found.get("format") == FORMAT, f"the file is no {FORMAT}")
    require(found.get("version") == VERSION, f"this checker reads only version {VERSION}")
    document: Document = _read(Document, found, "the file")
    return document


def check(content: bytes) -> tuple[Document, dict[str, Any]]:
    """A file's contents, and every claim that follows from them."""
    document = parse(content)
    derived = conclude(document.theorem, document.program, document.evidence)
    for name, claim in document.claims.items():
        require(name in derived, f"this theorem has no claim {name!a:.40}")
        require(claim == written(derived[name]), f"{name} is not what the evidence gives")
    return document, derived


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(written(value), separators=(",", ":")).encode()).hexdigest()


# The report #######################################################################################

#: The significant digits to which bounds are printed, rounded outward.
SHOWN_DIGITS = 25


def _decimal(x: Any, rounding: str, digits: int = SHOWN_DIGITS) -> str:
    if isinstance(x, float):
        return str(x)
    context = decimal.Context(digits, rounding, decimal.MIN_EMIN, decimal.MAX_EMAX)
    return str(context.divide(decimal.Decimal(str(x.p)), decimal.Decimal(str(x.q))))


def _between(low: Any, high: Any) -> str:
    if written(low) == written(high) and len(written(low)) <= SHOWN_DIGITS:
        return f"exactly {low}"
    return f"from {_decimal(low, decimal.ROUND_FLOOR)} to {_decimal(high, decimal.ROUND_CEILING)}"


def _about(values: list[Rational]) -> str:
    """Their range, which says so if it is rounded."""
    ends = min(values), max(values)
    roundings = decimal.ROUND_FLOOR, decimal.ROUND_HALF_EVEN, decimal.ROUND_CEILING
    down, near, up = ([_decimal(x, rounding, 6) for x in ends] for rounding in roundings)
    return ("" if down == up else "about ") + " to ".join(dict.fromkeys(near))


def _described(function: Function) -> str:
    kernel = function.kernel
    has = {"polynomial": ("gamma", "coef0", "degree"), "rbf": ("gamma",)}
    has["sigmoid"] = "gamma", "coef0"
    settings = "".join(f", {name} {getattr(kernel, name)!r}" for name in has.get(kernel.name, ()))
    outputs = f", {function.outputs} outputs" if function.outputs > 1 else ""
    return f"{len(function.rows)} x {function.columns}, {kernel.name} kernel{settings}{outputs}"


def _described_margins(margins: Margins) -> str:
    rows, positive = margins.constraints, sum(c.sign > 0 for c in margins.constraints)
    used = len({c.row for c in rows})
    words = [f"{positive} of sign +1 and {len(rows) - positive} of sign -1 on {used} row(s)"]
    words.append(f"heights {_about([c.target for c in rows])}")
    if margins.budget is not None:
        words.append(f"a budget of {_about([margins.budget])}")
    elif margins.loss == "hard":
        words.append(f"hard on {sum(bool(c.price) for c in rows)}")
    else:
        words.append(f"{margins.loss} loss at prices {_about([c.price for c in rows])}")
    if margins.totals:
        words.append(f"{len(margins.totals)} free offset(s) at prices {_about(margins.totals)}")
    elif margins.intercept:
        words.append(f"a penalised intercept of curvature {_about([1 / margins.bias_squared])}")
    else:
        words.append("no intercept")
    return ", ".join(words)


def report(theorem: str, program: Program, claims: dict[str, Any]) -> str:
    """What was proven, from the program itself and the derived claims."""
    equalities = sum(constraint.equal for constraint in program.constraints)
    counts = len(program.functions), len(program.R), len(program.constraints) - equalities
    size = "{} function(s), {} variables, {} inequalities".format(*counts)
    lines = [("program", f"{size}, {equalities} equalities"), ("  SHA-256", fingerprint(program))]
    for function in program.functions:
        lines += [("data", _described(function)), ("  SHA-256", fingerprint(function.rows))]
    if theorem != "optimum":
        margins = margins_of(program)
        lines.append(("margins", _described_margins(margins)))
        if not program.functions[0].kernel.is_positive:
            total = ", whose coefficients have the dual's total" if margins.totals else ""
            lines.append(("", f"w is any sum over the rows with weight{total}"))
    if theorem == "not separable":
        plane = "hyperplane in" if margins.intercept else "hyperplane through the origin of"
        lines.append(("conclusion", f"no {plane} feature space separates the classes"))
    else:
        lines.append(("objective", _between(*claims["objective"])))
        error = _decimal(claims["w_error"], decimal.ROUND_CEILING, 2)
        lines += [("w", f"within {error} of the multipliers' w")] if program.functions else []
    if theorem == "margins":
        (low, _), (_, high) = claims["b_interval"]
        places = (len(claims[name]) for name in ("violating", "on_margin", "satisfied"))
        rows = "{} proven to violate the margin, {} on it, {} clear of it".format(*places)
        lines += [("b", _between(low, high)), ("rows", rows)]
    return "\n".join(["The proof holds.", *(f"{name:<12}{text}" for name, text in lines)])


def verdict(path: str | Path) -> tuple[bool, str]:
    """Whether a file's proof holds, and what it proves or why it does not."""
    try:
        document, claims = check(Path(path).read_bytes())
    except OSError as error:
        return False, f"{str(path)!a} cannot be read: {error.strerror}."
    except MemoryError:
        return False, f"{str(path)!a} cannot be checked: the machine ran out of memory."
    except Rejected as fault:
        return False, f"The proof does not hold: {fault}."
    return True, report(document.theorem, document.program, claims)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("Usage: python checker.py FILE")
    holds, text = verdict(sys.argv[1])
    print(text)
    sys.exit(0 if holds else 1)
