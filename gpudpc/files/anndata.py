"""AnnData's layout in HDF5 or Zarr: cells are the rows, and their annotations are carried."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import scipy.sparse

from gpudpc.errors import InputError
from gpudpc.files.arrays import ArrayTable, Stored
from gpudpc.files.columns import Kind, distinct_names
from gpudpc.files.dataset import Values, listed

_USUAL = "X_pca"
_SPARSE = {"csr_matrix": scipy.sparse.csr_array, "csc_matrix": scipy.sparse.csc_array}


class AnnDataTable(ArrayTable):
    """Built from every array of the tree, and the attributes of its groups, by path."""

    def __init__(self, arrays: Mapping[str, Stored], groups: Mapping[str, Mapping[str, Values]]):
        if "obs" not in groups:
            raise InputError("it has no group `obs`; write it again with anndata 0.8 or later")
        matrices = {
            path.removeprefix("obsm/"): arrays.get(path) or _sparse(arrays, path, groups[path])
            for path in (*arrays, *groups)
            if (path == "X" or path.rpartition("/")[0] in ("obsm", "layers"))
            and (path in arrays or groups[path].get("encoding-type") in _SPARSE)
        }
        keys = [groups["obs"]["_index"], *groups["obs"]["column-order"]]
        names = distinct_names([*matrices, "id", *keys[1:]])[len(matrices) :]
        columns = (_annotation(arrays, key) for key in keys)
        super().__init__({**matrices, **dict(zip(names, columns, strict=True))})

    def default(self) -> str:
        if _USUAL not in self.kinds:
            matrices = sorted(name for name, kind in self.kinds.items() if kind is Kind.VECTOR)
            raise InputError(
                f'it has no obsm["{_USUAL}"]; name one of {listed(matrices)} with --columns, '
                "such as --columns X --pca 50 for normalised counts"
            )
        return _USUAL


def _sparse(arrays: Mapping[str, Stored], path: str, attributes: Mapping[str, Values]) -> Stored:
    shape = tuple(map(int, attributes["shape"]))
    parts = [arrays[f"{path}/{part}"] for part in ("data", "indices", "indptr")]

    def read() -> Values:
        values = tuple(part.values for part in parts)
        return _SPARSE[attributes["encoding-type"]](values, shape=shape)

    return Stored(shape, parts[0].dtype, read, may_exceed_memory=True)


def _annotation(arrays: Mapping[str, Stored], key: str) -> pa.Array:
    def part(path: str) -> Values:
        return ArrayTable({"": arrays[f"obs/{path}"]}).column("")

    for codes, categories in ((f"{key}/codes", f"{key}/categories"), (key, f"__categories/{key}")):
        if f"obs/{codes}" in arrays and any(
            f"obs/{categories}{end}" in arrays for end in ("", "/mask")
        ):
            places = part(codes).to_numpy()
            return _annotation(arrays, categories).take(pa.array(places, mask=places < 0))
    if f"obs/{key}/mask" in arrays:
        missing = part(f"{key}/mask").to_numpy(zero_copy_only=False)
        return part(f"{key}/values").take(pa.array(np.arange(len(missing)), mask=missing))
    return part(key)
