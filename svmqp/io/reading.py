"""How a data file is to be read, and what comes of it."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from svmqp.core import checks
from svmqp.core.arrays import Floats, Ints, Matrix
from svmqp.io.files import MAX_FILE_BYTES


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The choices that a data file leaves open. Each is also an option of the command line.

    Attributes
    ----------
    format : {"csv", "libsvm"}, optional
        By default, ``index:value`` pairs mark LIBSVM's format, except in a .csv or .tsv file,
        and ``@relation`` marks ARFF.
    target : str, optional
        The column with y, by name or by number from 1. The default is the last.
    drop : tuple of str
        Columns to leave out.
    keep : tuple of str
        Columns to use although they look like row names.
    categorical : tuple of str
        Columns to one-hot encode.
    one_hot : bool
        One-hot encode every column of text.
    missing : {"drop", "mean"}, optional
        Leave out the rows with a missing value, or fill in the column's mean.
    header : int, optional
        The line with the column names, or 0 if there is none.
    separator : str, optional
        The character between cells. By default it is read from the file.
    decimal : str, optional
        The decimal mark. By default it is read from the file.
    index_base : {1, 0}
        The index of the first feature in LIBSVM's format.
    standardise : bool
        Give each feature mean 0 and standard deviation 1.
    y : {"labels", "numbers", "none"}
        What the problem needs. With "none", a table has a target only if one is named.
    precomputed : bool
        The features are a Gram matrix, after a serial number in LIBSVM's format.
    """

    format: str | None = None
    target: str | None = None
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    one_hot: bool = False
    missing: str | None = None
    header: int | None = None
    separator: str | None = None
    decimal: str | None = None
    index_base: int = 1
    standardise: bool = False
    y: str = "labels"
    precomputed: bool = False

    def __post_init__(self) -> None:
        for name, options in {
            "format": ("csv", "libsvm"),
            "missing": ("drop", "mean"),
            "decimal": (".", ","),
            "y": ("labels", "numbers", "none"),
        }.items():
            if getattr(self, name) is not None:
                checks.choice(getattr(self, name), name, options)
        if self.header is not None:
            checks.number(self.header, "header", at_least=0, at_most=MAX_FILE_BYTES)


@dataclass(frozen=True)
class Column:
    """How a table's column was turned into numbers, so that a test file's can be too."""

    position: int
    name: str
    #: For text, each folded value and its spelling.
    categories: dict[str, str] | None = None
    mean: float = 0.0


@dataclass(frozen=True)
class Schema:
    width: int
    #: The whole header, or None if there is none.
    names: tuple[str, ...] | None
    features: tuple[Column, ...]
    target: Column | None

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.features if self.target is None else (*self.features, self.target)


@dataclass(frozen=True, eq=False)
class GramRows:
    """The rows of a Gram matrix that a training file holds, counting from 1, and its full width."""

    serials: Ints
    width: int


@dataclass(frozen=True, eq=False)
class Dataset:
    """The contents of a data file.

    Attributes
    ----------
    X : ndarray or sparse array
    y : ndarray or None
        None too for a test file with dummy labels.
    lines : ndarray
        Each row's line in the file, counting from 1.
    features : tuple of str, or None
        The name of each column of X, for a table.
    notes : tuple of str
        Everything that was assumed, left out or changed.
    scaling : (centre, scale) or None
        If it was standardised, X is (raw − centre) / scale.
    raw : ndarray, sparse array or None
        If it was standardised, X as it was before.
    index_base : {1, 0}
        The index of X's first column in the file. It is 1 for a table.
    abridged : int or None
        For a Gram matrix in LIBSVM's format, the first line that leaves out an entry.
    gram : GramRows or None
        For such a matrix, the numbers of the training rows, which are X's columns.
    classes : ndarray or None
        The distinct labels, if y holds labels.
    """

    X: Matrix
    y: NDArray[Any] | None
    lines: Ints
    features: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()
    scaling: tuple[Floats, Floats] | None = None
    schema: Schema | None = None
    raw: Matrix | None = None
    index_base: int = 1
    abridged: int | None = None
    gram: GramRows | None = None
    classes: NDArray[Any] | None = None
