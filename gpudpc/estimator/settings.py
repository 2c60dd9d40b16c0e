"""The estimator's parameters, checked before any work starts."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from gpudpc.backends.arrays import Ints, to_host
from gpudpc.errors import InputError
from gpudpc.pairs.metrics.points import METRICS
from gpudpc.peaks.clusters import Choice, Peaks
from gpudpc.peaks.graph import DEFAULT_NEIGHBORS
from gpudpc.sizes import parse_memory

_KNN_KERNEL_NEIGHBORS = 16
_CLASSIC_ONLY = ("kernel", "dc", "percent", "rho_min", "delta_min")
_OPTIONS: dict[str, tuple[Any, ...]] = {
    "method": ("auto", "classic", "graph"),
    "metric": (*METRICS, "precomputed"),
    "kernel": (None, "gaussian", "cutoff", "knn"),
    "exact": (False, True),
    "label_halo": (False, True),
    "progress": ("auto", False, True),
}


@dataclass(frozen=True)
class Settings:
    """What a fit computes, with every default filled in that the data does not decide."""

    method: str
    metric: str
    kernel: str
    dc: float | None
    percent: float
    n_neighbors: int | None
    exact: bool
    seed: int

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Settings":
        _check(given)
        classic = [name for name in _CLASSIC_ONLY if given[name] is not None]
        method = given["method"]
        if method == "graph" and classic:
            raise InputError(f"{classic[0]} belongs to the classic method, not to method='graph'")
        if method == "auto":
            method = "classic" if classic else "graph"
        if method == "classic" and given["halo_share"] is not None:
            raise InputError(
                "halo_share belongs to the graph method; the classic halo is the paper's"
            )
        return cls(
            method=method,
            metric=given["metric"],
            kernel=given["kernel"] or "gaussian",
            dc=None if given["dc"] is None else float(given["dc"]),
            percent=float(given["percent"] or 2),
            n_neighbors=given["n_neighbors"],
            exact=bool(given["exact"]),
            seed=_seed(given["random_state"]),
        )

    @property
    def list_length(self) -> int:
        """How many neighbours the fit holds for each row."""
        if self.method == "graph":
            return self.n_neighbors or DEFAULT_NEIGHBORS
        return (self.n_neighbors or _KNN_KERNEL_NEIGHBORS) if self.kernel == "knn" else 0


def choice_of(given: dict[str, Any], centers: Ints | None = None) -> Choice:
    """How these parameters choose centres."""
    for name in ("n_clusters", "min_cluster_size"):
        _check_count(name, given[name])
    for name in ("rho_min", "delta_min"):
        if given[name] is not None and not _is_number(given[name]):
            raise InputError(f"{name} must be a number; got {given[name]!r}")
    if (share := given["halo_share"]) is not None and not (_is_number(share) and 0 <= share <= 1):
        raise InputError(f"halo_share must be a number from 0 to 1; got {share!r}")
    names = ("n_clusters", "rho_min", "delta_min", "min_cluster_size", "halo_share")
    choice = Choice(centers=centers, **{name: given[name] for name in names})
    if (choice.n_clusters is not None) + choice.has_rectangle + (centers is not None) > 1:
        raise InputError(
            "choose centres in one way only: by n_clusters, by rho_min and delta_min, or by centers"
        )
    return choice


def checked_centers(centers: Any, peaks: Peaks) -> Ints:
    """A user's own centres, ascending."""
    rows = to_host(centers)
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or not len(rows):
        raise InputError(f"centers must be a list of row numbers; got {centers!r}")
    outside = rows[(rows < 0) | (rows >= len(peaks.rho))]
    if len(outside):
        raise InputError(f"centre {outside[0]} is not one of the {len(peaks.rho)} rows")
    rows, repeats = np.unique(rows.astype(np.int64), return_counts=True)
    if repeats.max() > 1:
        raise InputError(f"centers names row {rows[repeats.argmax()]} more than once")
    densest = int(np.argmin(peaks.parent))
    if densest not in rows:
        raise InputError(f"centers must include the densest row, {densest}")
    copies = rows[(peaks.delta[rows] == 0) & (rows != densest)]
    if len(copies):
        raise InputError(
            f"row {copies[0]} cannot be a centre: it is a copy of row {peaks.parent[copies[0]]}"
        )
    return rows


def _check(given: dict[str, Any]) -> None:
    for name, options in _OPTIONS.items():
        if not np.isscalar(given[name] or 0) or given[name] not in options:
            raise InputError(
                f"{name} must be one of {', '.join(map(repr, options))}; got {given[name]!r}"
            )
    _check_count("n_neighbors", given["n_neighbors"])
    dc, percent = given["dc"], given["percent"]
    if dc is not None and not (_is_number(dc) and 0 < dc < math.inf):
        raise InputError(f"dc must be a positive number; got {dc!r}")
    if percent is not None and not (_is_number(percent) and 0 < percent <= 100):
        raise InputError(f"percent must be above 0 and at most 100; got {percent!r}")
    if dc is not None and percent is not None:
        raise InputError("give dc or percent, not both: percent is a way to find dc")
    if given["memory"] is not None:
        parse_memory(given["memory"])


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)


def _check_count(name: str, value: Any) -> None:
    if value is not None and not (
        isinstance(value, Integral) and _is_number(value) and int(value) > 0
    ):
        raise InputError(f"{name} must be a whole number of at least 1; got {value!r}")


def _seed(state: Any) -> int:
    if isinstance(state, Integral) and int(state) >= 0:
        return int(state)
    if state is None or isinstance(state, np.random.RandomState | np.random.Generator):
        source = np.random.default_rng() if state is None else state
        return int.from_bytes(source.bytes(4))
    raise InputError(
        f"random_state must be a whole number from 0, a generator or None; got {state!r}"
    )
