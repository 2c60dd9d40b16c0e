"""What passes between the host and the devices."""

import threading
from collections import Counter
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field


@dataclass
class Traffic:
    launches: int = 0  # kernels; a call of cuBLAS or Thrust counts as one
    waits: int = 0  # for a device, a stream, an event or a blocking copy
    to_device: int = 0  # bytes
    to_host: int = 0
    between_devices: int = 0
    kernels: Counter = field(default_factory=Counter, repr=False)  # launches, by name

    def over(self, **budgets):
        """A line for each count above its budget. `assert not traffic.over(waits=9)` shows them."""
        return [
            f"{name}: {getattr(self, name):,}, for a budget of {budget:,}"
            for name, budget in budgets.items()
            if getattr(self, name) > budget
        ]


_lock = threading.RLock()
_open = [Traffic()]


def record(kernel=None, **amounts):
    with _lock:
        for traffic in _open:
            if kernel:
                traffic.launches += 1
                traffic.kernels[kernel] += 1
            for name, amount in amounts.items():
                setattr(traffic, name, getattr(traffic, name) + amount)


def totals():
    """This process's traffic so far. For Dask's workers: `client.run(emulator.totals)`."""
    with _lock:
        return deepcopy(_open[0])


@contextmanager
def counting():
    """The traffic of all this process's threads during the block."""
    traffic = Traffic()
    with _lock:
        _open.append(traffic)
    try:
        yield traffic
    finally:
        with _lock:
            _open[:] = [other for other in _open if other is not traffic]
