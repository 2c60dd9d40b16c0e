"""Whole fits of a million embeddings on a GPU: fused, generic, and as plain tiled PyTorch."""

import argparse
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import adjusted_rand_score

from gpudpc import DensityPeaks
from gpudpc.backends import cuda
from gpudpc.backends.choose import choose
from gpudpc.benchmark.machine import describe_machine
from gpudpc.benchmark.timing import timed
from gpudpc.samples import blobs
from tests import emulator

TORCH_TILE = 16_384
WARM_UP_SHARE = 0.08  # enough rows for IVF lists, samples and probes, so that all is compiled
MIN_AGREEMENT = 0.9


class Case(NamedTuple):
    method: str
    rows: int
    features: int
    clusters: int
    spread: float
    target_seconds: float  # on an H100

    def tiny(self):
        return self._replace(rows=130, features=8, clusters=3)


# The classic clusters overlap, so that few tiles can be skipped.
CASES = [Case("classic", 1_000_000, 768, 50, 3, 6), Case("graph", 1_280_000, 1024, 1000, 1, 4)]


def fit(case, X, backend):
    """From a host array to labels on the host, the upload included."""
    model = DensityPeaks(case.clusters, method=case.method, backend=backend, progress=False)
    return model.fit(X)


def warm_up(case, X, backend):
    fit(case, X[: int(WARM_UP_SHARE * len(X)) + 2 * case.clusters], backend)


def tiled_torch(X, dc, device):
    """rho and delta as one would write them with torch.cdist. It is given dc, and has no halo."""
    import torch

    def tiles(points, lower_half):
        for top in range(0, len(points), TORCH_TILE):
            for left in range(0, top + 1 if lower_half else len(points), TORCH_TILE):
                rows, columns = slice(top, top + TORCH_TILE), slice(left, left + TORCH_TILE)
                yield rows, top == left, torch.cdist(points[rows], points[columns])

    points = torch.from_numpy(X).to(device)
    rho = torch.full((len(X),), -1.0, device=device)
    for rows, _, tile in tiles(points, lower_half=False):
        rho[rows] += tile.div_(dc).square_().neg_().exp_().sum(dim=1)
    delta = torch.full((len(X),), torch.inf, device=device)
    for rows, diagonal, tile in tiles(points[rho.argsort(descending=True)], lower_half=True):
        if diagonal:
            tile += torch.full_like(tile, torch.inf).triu_()
        delta[rows] = torch.minimum(delta[rows], tile.amin(dim=1))
    return rho.cpu().numpy(), delta.cpu().numpy()


def rho_error(rho, expected):
    return float(np.max(np.abs(rho - expected) / np.maximum(expected, 1)))


def measured(case, X, y, name):
    backend = choose(name, 0, 0)
    if backend.kernels.fused != name.endswith("fused"):
        raise SystemExit("the fused kernels failed their trial")
    warm_up(case, X, backend)
    seconds, model = timed(partial(fit, case, X, backend))
    quality = {"recall": model.recall_, "ari": adjusted_rand_score(y, model.labels_)}
    return model, {"seconds": seconds, "stages": model.timings_, **quality}


def runs(cases, device):
    """A record for each run, the most wanted first in case time runs out."""
    with ThreadPoolExecutor() as pool:
        made = pool.map(lambda case: blobs(*case[1:4], spread=case.spread), cases)
    inputs, fused = dict(zip(cases, made, strict=True)), {}
    for case, (X, y) in inputs.items():
        fused[case], record = measured(case, X, y, "cupy:fused")
        yield case, "cupy:fused", record
    for case, (X, _) in inputs.items():
        if case.method == "classic" and device:
            run = partial(tiled_torch, dc=fused[case].dc_, device=device)
            run(X[:1000])
            seconds, (rho, _) = timed(partial(run, X))
            error = rho_error(rho, fused[case].rho_)
            yield case, "torch.cdist", {"seconds": seconds, "rho_error": error}
    for case, (X, y) in inputs.items():
        model, record = measured(case, X, y, "cupy:generic")
        record["ari_with_fused"] = adjusted_rand_score(fused[case].labels_, model.labels_)
        yield case, "cupy:generic", record


def torch_device(rehearse):
    if not find_spec("torch"):
        return None
    import torch

    return "cpu" if rehearse else "cuda" if torch.cuda.is_available() else None


def start(parser):
    """Parse the options and find the device. A rehearsal with no GPU gets the emulator's."""
    parser.add_argument("--rehearse", action="store_true", help="tiny inputs; it needs no GPU")
    args = parser.parse_args()
    if args.rehearse and not emulator.has_card():
        emulator.start()
    if missing := cuda.why_missing():
        raise SystemExit(missing)
    print("A rehearsal: its times mean nothing.\n" * args.rehearse + cuda.describe())
    return args


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, help="a file for the results, kept up to date")
    args = start(parser)
    cases = [case.tiny() if args.rehearse else case for case in CASES]
    results = {"machine": describe_machine(), "device": cuda.describe(), "runs": []}
    print(results["machine"])
    for case, name, record in runs(cases, torch_device(args.rehearse)):
        results["runs"].append({**case._asdict(), "backend": name, **record})
        if args.json:
            args.json.write_text(json.dumps(results, indent=2))
        target = f" (target {case.target_seconds} s)" if name == "cupy:fused" else ""
        title = f"{case.method} {case.rows:,} x {case.features}, {name}"
        print(f"{title}: {record.pop('seconds'):.2f} s{target}")
        for key, value in {**record.pop("stages", {}), **record}.items():
            if value is not None:
                print(f"    {key:16}{value:.3g}")
    if any(run.get("ari_with_fused", 1) < MIN_AGREEMENT for run in results["runs"]):
        raise SystemExit("the fused and the generic fits disagree")


if __name__ == "__main__":
    main()
