"""One job's use of a Dask client."""

import logging
import time
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, suppress
from typing import Any

from gpudpc.distributed.resident import LostError

_MAX_ATTEMPTS = 20


class Workers:
    def __init__(self, client: Any) -> None:
        self.client = client
        self.futures: weakref.WeakSet[Any] = weakref.WeakSet()
        self.known: dict[str, Any] = {}

    def running(self) -> dict[str, Any]:
        """The scheduler's facts on each worker, by address. With none, this waits for one."""
        while not (found := self.client.scheduler_info(n_workers=-1)["workers"]):
            message = "waiting for a worker to join the Dask scheduler at %s"
            logging.getLogger("gpudpc").warning(message, self.client.scheduler.address)
            self.client.wait_for_workers(1)
        self.known = dict(sorted(found.items()))
        return self.known

    def submit(self, worker: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """A task for this worker, or for any other if it has left."""
        options = {"workers": [worker], "allow_other_workers": True, "pure": False}
        self.futures.add(future := self.client.submit(function, *arguments, **options))
        return future

    def send(self, worker: str, value: Any) -> Any:
        try:
            (future,) = self.client.scatter([value], [worker], hash=False, timeout=1)
        except (OSError, KeyError) as error:  # the latter if it leaves just after taking the value
            raise LostError from error
        self.futures.add(future)
        return future

    def finished(self, future: Any) -> Any:
        """The future, once it is done. Its value stays where it is."""
        while not future.done():
            try:
                future.exception(timeout=1)
            except TimeoutError:
                self.running()
        if future.status != "finished":
            future.result()
        return future


def attempts() -> Iterator[AbstractContextManager[None]]:
    """Dask computes lost results again, but cancels what needs lost data that the client sent."""
    for _ in range(_MAX_ATTEMPTS):
        yield suppress(LostError, CancelledError)
        time.sleep(0.25)  # for the scheduler to notice the loss
    raise ConnectionError("the Dask workers keep losing their rows; is their memory too small?")
