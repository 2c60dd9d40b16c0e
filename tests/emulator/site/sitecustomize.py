"""`emulator.running` puts this folder on the path of new processes, such as Dask's workers."""

from tests import emulator

emulator.start()
