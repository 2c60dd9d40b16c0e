"""One whole fit, measured; and a grid of them, compared across backends."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import adjusted_rand_score

from gpudpc.backends.choose import choose, list_backends
from gpudpc.benchmark.floor import product_rate
from gpudpc.benchmark.timing import isolated, peak_memory, resident_memory, timed
from gpudpc.estimator import DensityPeaks

# Enough rows for every compiled loop and kernel to be used once.
_WARM_UP_ROWS = 12_000

type Maker = Callable[[], NDArray[Any]]  # picklable, so that each process makes its own input


@dataclass(frozen=True)
class Run:
    backend: str
    method: str
    rows: int
    features: int
    dtype: str
    seconds: float
    stages: dict[str, float]
    clusters: int
    recall: float | None
    host_bytes: int  # the whole process at its peak, input included
    device_bytes: int | None
    # Set by comparison with the machine, and with the first backend's result.
    share_of_rate: float | None = None
    rho_error: float | None = None
    label_agreement: float | None = None

    @property
    def pairs_per_second(self) -> float:
        return math.comb(self.rows, 2) / self.seconds


@dataclass(frozen=True, eq=False)
class Outcome:
    run: Run
    rho: NDArray[Any]
    labels: NDArray[Any]


def usable_backends() -> list[str]:
    variants = {"numpy": (":generic", ":fused"), "cupy": (":generic", ":fused"), "torch": ("",)}
    return [
        name + variant
        for name, usable, _ in list_backends()
        if usable
        for variant in variants[name]
    ]


def measure(make: Maker, settings: dict[str, Any], repeats: int = 1) -> Outcome:
    """Warm up, then time a fit with these settings, in a process of its own."""
    return isolated(_measure, make, settings, repeats)


def compare_backends(
    inputs: Iterable[Maker], methods: Sequence[str], backends: Sequence[str], repeats: int
) -> Iterator[Run]:
    libraries = dict.fromkeys(backend.partition(":")[0] for backend in backends)
    rates = {library: isolated(_rate, library) for library in libraries}
    for make in inputs:
        for method in methods:
            first = None
            for backend in backends:
                outcome = measure(make, {"method": method, "backend": backend}, repeats)
                first, run = first or outcome, outcome.run
                operations = run.rows**2 * run.features
                yield replace(
                    run,
                    share_of_rate=operations / run.seconds / rates[backend.partition(":")[0]],
                    rho_error=float(
                        np.max(abs(outcome.rho - first.rho) / np.maximum(first.rho, 1))
                    ),
                    label_agreement=adjusted_rand_score(first.labels, outcome.labels),
                )


def _rate(library: str) -> float:
    return product_rate(choose(library, 0, 0))


def _measure(make: Maker, settings: dict[str, Any], repeats: int) -> Outcome:
    X = make()
    model = DensityPeaks(progress=False, **settings)
    model.fit(X[:_WARM_UP_ROWS])
    library = choose(model.backend, len(X) ** 2, X.shape[1]).library

    def on_host() -> tuple[int, tuple[float, DensityPeaks]]:
        return peak_memory(lambda: timed(lambda: model.fit(X), repeats), resident_memory)

    if str(library.device) == "cpu":
        device_bytes, (host_bytes, (seconds, _)) = None, on_host()
    elif held := getattr(library, "held_memory", None):
        # CuPy's free memory comes in coarse steps.
        device_bytes, (host_bytes, (seconds, _)) = peak_memory(on_host, held)
    else:
        free = library.free_memory()
        device_bytes, (host_bytes, (seconds, _)) = peak_memory(
            on_host, lambda: free - library.free_memory()
        )
    run = Run(
        backend=model.backend,
        method=model.method_,
        rows=len(X),
        features=X.shape[1],
        dtype=str(X.dtype),
        seconds=seconds,
        stages=model.timings_,
        clusters=model.n_clusters_,
        recall=model.recall_,
        host_bytes=host_bytes,
        device_bytes=device_bytes,
    )
    return Outcome(run, model.rho_, model.labels_)
