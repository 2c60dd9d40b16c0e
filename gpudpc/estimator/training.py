"""The training input, which a model keeps for predict, the classic halo and maps."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from array_api_compat import array_namespace, is_torch_array
from numpy.typing import NDArray
from scipy.sparse import issparse

from gpudpc.backends.arrays import Array, Ints, current_device, on_cuda, to_host
from gpudpc.data.rows import ArrayRows, Rows
from gpudpc.data.rows.sparse import SparseRows
from gpudpc.data.validation import fingerprint
from gpudpc.errors import InputError
from gpudpc.estimator.external import ExternalRows, fingerprint_of, in_files
from gpudpc.estimator.inputs import as_distances, as_rows, prepared
from gpudpc.estimator.placement import is_far, loaded, scattered
from gpudpc.features import Preparation, fit_preparation
from gpudpc.pairs.metrics.choose import geometry_of
from gpudpc.pairs.metrics.geometry import Geometry
from gpudpc.pairs.metrics.matrix import Matrix
from gpudpc.pairs.metrics.points import Points
from gpudpc.pairs.metrics.sparse_matrix import SparseMatrix

# A smaller array is copied, so that the user may go on changing theirs.
_MAX_BYTES_COPIED = 2**25
_MAX_BYTES_GATHERED = 2**28
_SPOT_CHECKS = 256


@dataclass(frozen=True, eq=False)
class Training:
    data: Rows | NDArray[Any]  # features as they were given, or precomputed distances
    metric: str
    preparation: Preparation | None = None
    largest: float = 1.0
    fingerprint: str = ""  # of every value as it was given; empty if that has not been needed
    spots: NDArray[Any] | None = None  # a few of the values, to notice changes cheaply
    origin: Rows | None = None  # the files that `data` is a copy of
    out_of_core: bool = False  # whether the fit never held all the rows
    centres: tuple[Ints, NDArray[Any]] | None = None  # numbers and rows, where `data` is external
    is_own: bool = False  # whether `data` is out of the user's reach, and so cannot change

    @classmethod
    def of(cls, X: Any, metric: str) -> "Training":
        return cls(as_distances(X) if metric == "precomputed" else as_rows(X, least=2), metric)

    def with_preparation(self, scale: Any, pca: float | None) -> "Training":
        """The same input, with this scaling and projection fitted to it."""
        if scale is None and pca is None:
            return self
        if not isinstance(self.data, Rows):
            raise InputError("scale and pca need features, not precomputed distances")
        return replace(self, preparation=fit_preparation(self.data, scale, pca))

    def prepared(self, rows: Rows) -> Rows:
        """Any rows, after the scaling and projection that the training rows had."""
        return prepared(rows, self.source, self.metric, self.preparation)

    @cached_property
    def geometry(self) -> Geometry:
        if isinstance(self.data, Rows):
            return geometry_of(self.prepared(self.source), self.metric, self.largest)
        return SparseMatrix(self.data) if issparse(self.data) else Matrix(self.data)

    @property
    def source(self) -> Rows:
        """The features, from wherever they lie now."""
        assert isinstance(self.data, Rows)
        return _found(self.data)

    @property
    def features(self) -> int:
        return self.data.shape[1] if isinstance(self.data, Rows) else len(self.geometry)

    def centre_rows(self, centers: Ints) -> NDArray[Any]:
        if self.centres is not None and np.array_equal(centers, self.centres[0]):
            return self.centres[1]
        return self.rows(centers)

    def rows(self, index: Ints) -> NDArray[Any]:
        """These rows of the input, as they were given."""
        if isinstance(self.data, Rows):
            return scattered(self.data, index)
        if issparse(self.data):
            return self.data[index]
        return Matrix(self.data).block(index, slice(0, len(self.geometry)))

    def kept(self, fitted: Geometry, hashes: Ints) -> "Training":
        """The input as a fitted model holds it: copied if small, and otherwise watched."""
        data, origin = self.data, None
        far = isinstance(data, Rows) and not data.in_memory
        out_of_core = far and isinstance(fitted, Points) and is_far(fitted.rows)
        # Sparse input was copied when it was checked.
        owned = self.is_own or isinstance(data, SparseRows) or issparse(data)
        if np.prod(data.shape) * 4 <= _MAX_BYTES_COPIED and not out_of_core and not owned:
            if isinstance(data, Rows):
                origin = data if far and in_files(data) else None
                array = data.array if isinstance(data, ArrayRows) else loaded(data).array
                data = ArrayRows(_copy_of(array))
            else:
                data = np.array(data, order="C")
        digest = fingerprint(hashes) if self._hashes_as_given else ""
        owned = owned or data is not self.data
        is_users = not owned and isinstance(getattr(data, "array", None), np.ndarray)
        if not digest and isinstance(data, Rows) and (is_users or not data.in_memory):
            digest = fingerprint_of(data) or ""
        kept = replace(self, data=data, origin=origin, out_of_core=out_of_core, fingerprint=digest)
        return replace(
            kept, largest=getattr(fitted, "largest", 1.0), spots=kept._spots(), is_own=owned
        )

    def unchanged(self) -> Geometry:
        """The geometry, if the values are those that were fitted.

        Rows that a model file did not hold are checked whole, once. Otherwise a few will do.
        """
        self._check_spots()
        if isinstance(self.data, ExternalRows) and not self._matches_whole:
            raise changed_error()
        return self.geometry

    def check_whole(self, later: "Training | None" = None, hashes: Ints | None = None) -> None:
        """Refuse any change at all: spot checks miss a few rows, and a copy would keep them.

        The `hashes` of a `later` input that begins with these rows can save a pass over them.
        """
        self.unchanged()
        if self.is_own or isinstance(self.data, ExternalRows) or not self.fingerprint:
            return
        if (
            later
            and hashes is not None
            and self._hashes_as_given
            and later.source.dtype == self.source.dtype
        ):
            found: str | None = fingerprint(hashes[: len(self.data)])
        else:
            found = fingerprint_of(self.data)
        if found != self.fingerprint:
            raise changed_error()

    def around(self, rows: Ints, columns: Ints) -> tuple[Geometry, Ints, Ints]:
        """A geometry in which these rows are cheap to read, and their places in it."""
        self._check_spots()
        geometry = self.geometry
        if isinstance(geometry, Points) and is_far(geometry.rows):
            wanted, places = np.unique(np.r_[rows, columns], return_inverse=True)
            if 0 < len(wanted) * geometry.rows.row_bytes <= _MAX_BYTES_GATHERED:
                near = ArrayRows(scattered(geometry.rows, wanted))
                return replace(geometry, rows=near), places[: len(rows)], places[len(rows) :]
        return geometry, rows, columns

    def to_save(self, rows: bool | None, centers: Ints) -> "Training":
        """What a model file holds: the rows themselves, or where they lie."""
        data = self.data
        if rows is None:
            rows = not self.out_of_core
        if rows or isinstance(data, ArrayRows):
            self.check_whole()
        if rows:
            found = _found(data) if isinstance(data, Rows) else data
            return replace(self, data=found, origin=None, out_of_core=False, centres=None)
        if not isinstance(data, Rows):
            raise InputError("a model of precomputed distances cannot be saved without them")
        if not isinstance(data, ExternalRows):
            self._check_spots()
        source = _found(data) if self.origin is None else self.origin
        return replace(
            self,
            data=ExternalRows(
                data.shape, data.host_dtype.str, source if in_files(source) else None
            ),
            fingerprint=self.fingerprint or fingerprint_of(data) or "",
            origin=None,
            out_of_core=True,
            centres=(centers, self.centre_rows(centers)),
        )

    def as_loaded(self) -> "Training":
        return replace(self, is_own=not isinstance(self.data, ExternalRows))

    def found_in(self, rows: Rows) -> "Training":
        """The same input, at another place."""
        if not isinstance(self.data, ExternalRows):
            raise InputError("this model file holds its own training rows; load it without rows=")
        return replace(self, data=self.data.at(rows))

    def __getstate__(self) -> dict[str, Any]:
        """A pickle must open on a machine without the device."""
        if not (isinstance(self.data, ArrayRows) and on_cuda(self.data.array)):
            return vars(self)
        return vars(replace(self, data=ArrayRows(to_host(self.data.array))))

    @cached_property
    def _matches_whole(self) -> bool:
        return fingerprint_of(self.source) == self.fingerprint

    @property
    def _hashes_as_given(self) -> bool:
        """Whether a fit's hashes, which are of the prepared rows, are also the given rows'."""
        return self.preparation is None and self.metric != "hamming"

    def _check_spots(self) -> None:
        assert self.spots is not None
        if not self.is_own and not np.array_equal(self._spots(), self.spots):
            raise changed_error()

    def _spots(self) -> NDArray[Any]:
        size = len(self.data) if isinstance(self.data, Rows) else len(self.geometry)
        rows = self.rows(np.unique(np.linspace(0, size - 1, _SPOT_CHECKS).astype(np.int64)))
        spots: Any = rows[:, :: 1 + rows.shape[1] // 16]
        return spots.toarray() if issparse(spots) else spots.copy()


def _copy_of(array: Array) -> Array:
    """On the same CUDA device, or else in NumPy."""
    if not on_cuda(array):
        return np.array(to_host(array), order="C")
    with current_device(array):
        array = array.detach() if is_torch_array(array) else array
        return array_namespace(array).asarray(array, copy=True)


def _found(rows: Rows) -> Rows:
    return rows.location if isinstance(rows, ExternalRows) and rows.location is not None else rows


def changed_error() -> InputError:
    return InputError(
        "the training rows have changed since the fit; fit again, or fit on a copy of them"
    )
