"""A profile of each stage of the large fits on a GPU: the host's functions, and the kernels."""

import argparse
import cProfile
import pstats
import time
from contextlib import contextmanager, nullcontext
from functools import partial
from unittest import mock

from bench.gpu import CASES, fit, start, torch_device, warm_up
from gpudpc.backends.choose import choose
from gpudpc.pairs.sweep.monitor import Monitor
from gpudpc.samples import blobs

LINES = 8


@contextmanager
def around_stages(block):
    """Run each outermost stage of every fit inside `block(name)`."""
    stage, inside = Monitor.stage, False

    @contextmanager
    def wrapped(monitor, name):
        nonlocal inside
        outer, inside = inside, True
        try:
            with nullcontext() if outer else block(name), stage(monitor, name):
                yield
        finally:
            inside = outer

    with mock.patch.object(Monitor, "stage", wrapped):
        yield


def show(title, rows):
    """Each row has seconds, a count and a name."""
    print(f"  {title}: {sum(row[0] for row in rows):.3f} s, {sum(row[1] for row in rows):,} calls")
    for seconds, count, name in sorted(rows, reverse=True)[:LINES]:
        print(f"    {seconds:8.3f} s {count:9,}  {name[:90]}")


@contextmanager
def host_profile(device, name):
    """Waits for the device show as time in the function that reads a result."""
    began = time.perf_counter()
    with cProfile.Profile() as profile:
        yield
        device.synchronize()
    functions = pstats.Stats(profile).stats.items()
    rows = [(own, n, f"{f} {path[-40:]}:{line}") for (path, line, f), (_, n, own, *_) in functions]
    show(f"{name}, {time.perf_counter() - began:.3f} s; host", rows)


@contextmanager
def device_profile(device, name):
    """PyTorch's profiler sees every kernel and copy of the process, CuPy's too."""
    from torch import profiler

    with profiler.profile() as profile:
        yield
        device.synchronize()
    events = [event for event in profile.key_averages() if event.device_type.name == "CUDA"]
    show(f"{name}; device", [(e.self_device_time_total / 1e6, e.count, e.key) for e in events])


def main():
    rehearse = start(argparse.ArgumentParser(description=__doc__)).rehearse
    backend = choose("cupy:fused", 0, 0)
    for case in reversed(CASES):
        case = case.tiny() if rehearse else case
        X = blobs(*case[1:4], spread=case.spread)[0]
        warm_up(case, X, backend)
        # In separate fits, as each profiler would slow what the other measures.
        for profile in [host_profile, *[device_profile] * bool(torch_device(rehearse))]:
            print(f"\n{case}")
            with around_stages(partial(profile, backend.device)):
                fit(case, X, backend)


if __name__ == "__main__":
    main()
