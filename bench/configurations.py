"""The device's time in each fused kernel during whole fits, under each of a few configurations.

The fastest go into gpudpc/backends/cuda/configuration.py. Kernels of one card must share a depth.
"""

import argparse
from collections import Counter, defaultdict

from bench.gpu import CASES, fit, start
from gpudpc.backends.backend import Backend
from gpudpc.backends.choose import choose
from gpudpc.backends.cuda.configuration import Configuration, configuration_for
from gpudpc.backends.cuda.launch import CupyLauncher
from gpudpc.samples import blobs

ROWS = 250_000  # enough for full tiles and the approximate search
CANDIDATES = [
    Configuration(64, 8, 3),
    Configuration(64, 8, 2),  # less shared memory
    Configuration(64, 16, 3),  # four warp groups, to fill each other's waits; fewer registers each
    Configuration(32, 8, 3),  # shorter steps, and narrower blocks for the top-k
    Configuration(32, 8, 4),
]


class TimingLauncher(CupyLauncher):
    def __init__(self, capability, configuration):
        super().__init__(capability, configuration)
        self.launches = []  # a program's name, its blocks, and events before and after it

    def _run(self, variant, blocks, arguments):
        import cupy

        stream = cupy.cuda.get_current_stream()
        before = stream.record(cupy.cuda.Event())
        super()._run(variant, blocks, arguments)
        after = stream.record(cupy.cuda.Event())
        self.launches.append((variant.program.fn.__name__, blocks, before, after))


def measured(configuration, inputs):
    """For each method and program: its milliseconds, launches and blocks."""
    import cupy

    from gpudpc.backends.cuda.check import disagreement

    usual = choose("cupy:fused", 0, 0)
    if not usual.kernels.fused:
        raise SystemExit("the fused kernels failed their trial")
    launcher = TimingLauncher(int(usual.device.compute_capability), configuration)
    backend = Backend(usual.library, type(usual.kernels)(usual.library, launcher))
    # The trial also compiles every program, so the fits time none of that.
    if primitive := disagreement(backend.kernels):
        raise RuntimeError(f"{primitive} disagrees with the generic code")
    totals = defaultdict(Counter)
    for case, X in inputs.items():
        launcher.launches.clear()
        fit(case, X, backend)
        backend.device.synchronize()
        for program, blocks, *events in launcher.launches:
            milliseconds = cupy.cuda.get_elapsed_time(*events)
            totals[case.method, program].update(ms=milliseconds, launches=1, blocks=blocks)
    return totals


def main():
    rehearse = start(argparse.ArgumentParser(description=__doc__)).rehearse
    cases = [case.tiny() if rehearse else case._replace(rows=ROWS) for case in CASES]
    inputs = {case: blobs(*case[1:4], spread=case.spread)[0] for case in cases}
    capability = int(choose("cupy:generic", 0, 0).device.compute_capability)
    times = defaultdict(dict)
    for configuration in CANDIDATES[:1] if rehearse else CANDIDATES:
        print(f"\n{configuration}")
        try:
            totals = measured(configuration, inputs)
        except Exception as error:  # it may need more shared memory than this card has
            if rehearse:
                raise
            print(f"    failed: {type(error).__name__}: {error}")
            continue
        for (method, program), total in totals.items():
            times[method, program][configuration] = total["ms"]
            print(
                f"    {method:9}{program:16}{total['ms']:10.1f} ms{total['launches']:7,} launches"
                f"{total['blocks'] / total['launches']:10.0f} blocks each"
            )
    if not times:
        raise SystemExit("no configuration ran")
    print("\nFastest, and its time as a share of the present configuration's")
    for (method, program), found in times.items():
        best, present = min(found, key=found.get), found.get(configuration_for(capability, program))
        share = f"{found[best] / present:.0%}" if present else ""
        print(f"    {method:9}{program:16}{best}  {share}")


if __name__ == "__main__":
    main()
