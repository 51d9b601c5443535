"""Turns arguments into what the compiled library takes, or names the field, value and rule."""

import difflib
import numbers
import operator
import os
import re
import reprlib
import sys
from collections.abc import Collection, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.floating[Any]]
FloatType = np.dtype[np.floating[Any]]
Path = str | os.PathLike[str]
PerModel = float | Sequence[float] | NDArray[Any]
T = TypeVar("T")

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 60
brief = _brief.repr
_ELSEWHERE = {
    "lr": "learning_rate",
    "n_jobs": "threads",
    "max_iter": "epochs",
    "verbose": "progress",
}
_URL = re.compile(rb"[A-Za-z0-9+-]{2,}:[/\\]")  # pathlib makes one slash of the two


def complaint(field: str, value: Any, rule: str) -> str:
    shown = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, np.ndarray):
        return f"{field} is an array of {value.dtype} with shape {value.shape}, but must {rule}"
    if type(value).__name__ == "DataFrame":  # whose repr has many lines
        return f"{field} is a frame with shape {value.shape}, but must {rule}"
    return f"{field} is {brief(shown)}, but must {rule}"


def instance(field: str, value: Any, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise TypeError(complaint(field, value, f"be a {kind.__name__}"))
    return value


def function(field: str, value: T) -> T:
    if not callable(value):
        raise TypeError(complaint(field, value, "be a function"))
    return value


def integer(field: str, value: Any, least: int = -(2**63), most: int = 2**63 - 1) -> int:
    if isinstance(value, bool | np.bool_):
        raise TypeError(complaint(field, value, "be an integer"))
    try:
        whole = operator.index(value)
    except TypeError:
        raise TypeError(complaint(field, value, "be an integer")) from None
    if whole < least:
        raise ValueError(complaint(field, whole, f"be at least {least}"))
    if whole > most:
        raise ValueError(complaint(field, whole, f"be at most {most}"))
    return whole


def unsigned(field: str, value: Any) -> int:
    """An id or a seed."""
    return integer(field, value, 0, 2**64 - 1)


def number(field: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(complaint(field, value, "be a number"))
    try:
        return float(value)
    except OverflowError:
        raise ValueError(complaint(field, value, "fit in a float")) from None


def flag(field: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(complaint(field, value, "be True or False"))
    return bool(value)


def choice(field: str, value: Any, names: Sequence[str]) -> int:
    if not isinstance(value, str) or value not in names:
        error = ValueError if isinstance(value, str) else TypeError
        raise error(complaint(field, value, "be one of " + ", ".join(map(repr, names))))
    return names.index(value)


def keywords(given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            near = difflib.get_close_matches(_ELSEWHERE.get(name, name), known, 1)
            hint = f"did you mean {near[0]!r}?" if near else "there are " + ", ".join(known)
            raise TypeError(f"there is no option {name!r}: {hint}")


def position(field: str, value: Any, size: int) -> int:
    """Counts from the end if negative, as for a list."""
    index = integer(field, value)
    if not -size <= index < size:
        raise IndexError(complaint(field, index, f"be at least {-size} and below {size}"))
    return index % size


def iterable(field: str, values: Any) -> Any:
    if isinstance(values, str | bytes) or not np.iterable(values):
        raise TypeError(complaint(field, values, "be a sequence"))
    return values


def listed(field: str, values: Any) -> list[Any]:
    return list(iterable(field, values))


def ids(values: Any) -> list[int]:
    return [unsigned(f"ids[{i}]", value) for i, value in enumerate(listed("ids", values))]


def path(field: str, value: Any) -> bytes:
    try:
        encoded = os.fsencode(value)
    except TypeError:
        raise TypeError(complaint(field, value, "be a str or a Path")) from None
    if b"\0" in encoded:
        raise ValueError(complaint(field, value, "have no zero byte"))
    if _URL.match(encoded):  # here too, since a path may be made absolute or go to the forecaster
        rule = "be a path, not a URL: use a local folder, or put ./ before a name with a colon"
        raise OSError(complaint(field, os.fsdecode(encoded), rule))
    return encoded


def existing(field: str, value: Any) -> bytes:
    encoded = path(field, value)
    os.stat(value)  # for Python's own FileNotFoundError
    return encoded


def float_type(value: DTypeLike) -> FloatType:
    try:
        dtype: np.dtype[Any] = np.dtype(value)
    except TypeError:
        raise TypeError(complaint("dtype", value, "be float32 or float64")) from None
    if value is None or dtype not in (np.float32, np.float64):
        raise ValueError(complaint("dtype", value, "be float32 or float64"))
    return dtype


def _numbers(value: Any) -> NDArray[Any]:
    # Polars would turn a frame's dates into numbers.
    polars = sys.modules.get("polars")
    frames = value if isinstance(value, list | tuple) else [value]
    if polars and any(
        kind.is_temporal() for f in frames if isinstance(f, polars.DataFrame) for kind in f.dtypes
    ):
        raise TypeError("it holds times")
    found = np.asarray(value)
    if value is None or found.dtype.kind not in "biufO":
        raise TypeError(f"its type is {found.dtype}")
    if found.dtype.kind != "O":
        return found
    kinds = set(map(type, found.flat))
    if any(issubclass(kind, str | bytes) for kind in kinds):
        raise TypeError("it holds text")
    if kinds & {np.datetime64, np.timedelta64}:
        raise TypeError("it holds times")
    if (pandas := sys.modules.get("pandas")) and type(pandas.NA) in kinds:
        return np.where(np.frompyfunc(lambda v: v is pandas.NA, 1, 1)(found), np.nan, found)
    return found


def _copied(values: NDArray[Any], dtype: DTypeLike) -> Floats:
    """Row-major, and still broadcast along the axes that were."""
    if 0 not in values.strides or values.size == 0:
        return np.array(values, dtype, order="C")
    distinct = values[tuple(slice(None if stride else 1) for stride in values.strides)]
    return np.broadcast_to(np.array(distinct, dtype, order="C"), values.shape)


def array(
    field: str, value: ArrayLike, dtype: DTypeLike = np.float64, copy: bool = False
) -> Floats:
    """Without `copy`, the same memory if it has this type. Masked entries and nulls become NaN."""
    if not copy and type(value) is np.ndarray and value.dtype == dtype and value.flags.aligned:
        return value.view()  # with a shape that the caller cannot change
    try:
        found = _numbers(value)
        result: Floats = _copied(found, dtype) if copy else np.require(found, dtype, "A").view()
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(complaint(field, value, f"be an array of real numbers: {error}")) from None
    if isinstance(value, np.ma.MaskedArray):
        result = np.where(np.ma.getmaskarray(value), result.dtype.type(np.nan), result)
    return result


def matrix(
    field: str, value: ArrayLike, dtype: DTypeLike = np.float64, copy: bool = False
) -> Floats:
    """A vector is one column."""
    found = array(field, value, dtype, copy)
    if found.ndim not in (1, 2):
        raise ValueError(complaint(f"the shape of {field}", found.shape, "be (rows, columns)"))
    return found if found.ndim == 2 else found[:, None]


def borrowed(field: str, value: Any, dtype: FloatType) -> Floats:
    """A matrix that is the caller's own memory. A copy in its place would miss later changes."""
    plain = isinstance(value, np.ndarray) and not isinstance(value, np.ma.MaskedArray)
    if not (plain and value.dtype == dtype and value.flags.aligned):
        rule = f"be an aligned NumPy array of {dtype}, with no mask, to be borrowed"
        raise TypeError(complaint(field, value, rule))
    return matrix(field, value, dtype)


def vector(field: str, value: ArrayLike) -> NDArray[np.float64]:
    """Always a copy."""
    found = array(field, value)
    if found.ndim != 1:
        raise ValueError(complaint(f"the shape of {field}", found.shape, "have one dimension"))
    return np.array(found, np.float64)


def per_model(field: str, value: Any) -> float | NDArray[np.float64]:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, str) or not np.iterable(value):
        return number(field, value)
    return vector(field, value)  # type: ignore[arg-type]


def carried(field: str, value: Any, shape: tuple[int, ...]) -> Floats:
    """A recurrent state, which the library writes to."""
    if not isinstance(value, np.ndarray) or value.dtype not in (np.float32, np.float64):
        raise TypeError(complaint(field, value, "be an array of floats from initial_state()"))
    if value.shape != shape:
        raise ValueError(complaint(f"the shape of {field}", value.shape, f"be {shape}"))
    if not (value.flags.writeable and value.flags.aligned):
        raise ValueError(f"{field} is read-only or unaligned, but is updated in place: copy it")
    return np.atleast_2d(np.asarray(value))


def assign(field: str, view: Floats, values: ArrayLike) -> None:
    given = array(field, values, view.dtype)
    try:
        view[...] = given
    except ValueError:
        rule = f"broadcast to {view.shape}"
        raise ValueError(complaint(f"the shape of {field}", given.shape, rule)) from None
