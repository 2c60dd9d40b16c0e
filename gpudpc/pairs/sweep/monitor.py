"""Progress bars for a person who is watching, and the time that each stage took."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 1.0


class Monitor:
    def __init__(self, progress: bool | str = False) -> None:
        self.seconds: dict[str, float] = {}
        self._visible = _is_watched() if progress == "auto" else bool(progress)
        self._stage = ""

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self._stage, start = name, time.perf_counter()
        yield
        self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - start

    @contextmanager
    def bar(self, total: int, label: str = "") -> Iterator[Callable[[int], object]]:
        """A function that advances a bar, which appears only if the work takes a while."""
        if not self._visible:
            yield lambda _: None
            return
        from tqdm import tqdm

        layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
        with tqdm(
            None, label or self._stage, total, leave=False, delay=_QUIET_SECONDS, bar_format=layout
        ) as bar:
            yield bar.update

    def track[T](self, results: Iterable[T], total: int, label: str = "") -> Iterator[T]:
        """The results, behind a bar."""
        with self.bar(total, label) as advance:
            for result in results:
                yield result
                advance(1)


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
