"""Launches, waits and bytes copied in each stage of a fit, counted with no GPU by the emulator."""

import argparse
from collections import Counter, defaultdict
from contextlib import contextmanager

import numpy as np

from bench.stages import around_stages
from gpudpc import DensityPeaks
from gpudpc.backends.choose import choose
from gpudpc.samples import blobs
from tests import emulator

COUNTS = ("launches", "waits", "to_device", "to_host")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=15_000)
    parser.add_argument("--features", type=int, default=16)
    parser.add_argument("--clusters", type=int, default=50)
    parser.add_argument("--method", choices=["graph", "classic"], default="graph")
    parser.add_argument("--backend", choices=["cupy:generic", "cupy:fused"], default="cupy:generic")
    parser.add_argument("--memory", default="2GB")
    parser.add_argument("--kernels", type=int, default=0, help="list this many of each stage's")
    args = parser.parse_args()
    X = emulator.start().asarray(blobs(args.rows, args.features, clusters=args.clusters)[0])
    model = DensityPeaks(method=args.method, backend=args.backend, memory=args.memory)
    choose(args.backend, 0, 0)  # the fused kernels' trial is no part of a fit
    stages = defaultdict(list)

    @contextmanager
    def counted(name):
        with emulator.counting() as traffic:
            stages[name].append(traffic)
            yield

    with around_stages(counted), emulator.counting() as whole:
        model.fit(X)

    def show(name, launches, waits, *copied):
        print(f"{name:24}{launches:10,}{waits:8,}", *(f"{n / args.rows:14.1f}" for n in copied))

    print(f"{args.rows:,} x {args.features}, {args.method}, {args.backend}")
    print(f"{'stage':24}{'launches':>10}{'waits':>8}{'bytes/row in':>15}{'bytes/row out':>15}")
    rest = np.array([getattr(whole, count) for count in COUNTS])
    for name, runs in stages.items():
        sums = [sum(getattr(run, count) for run in runs) for count in COUNTS]
        rest -= sums
        show(name, *sums)
        for kernel, count in sum((run.kernels for run in runs), Counter()).most_common(
            args.kernels
        ):
            print(f"{'':24}{count:10,}  {kernel}")
    show("outside the stages", *rest)
    show("whole fit", *(getattr(whole, count) for count in COUNTS))


if __name__ == "__main__":
    main()
