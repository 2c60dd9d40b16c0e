"""How programs are laid out on a multiprocessor. `bench.configurations` times the alternatives."""

from typing import NamedTuple


class Configuration(NamedTuple):
    depth: int  # features in a step of the product; it shapes the operands, so programs share it
    warps: int = 8
    stages: int = 3  # steps that are loaded ahead; all must fit in shared memory


_DEFAULT = Configuration(depth=32)
_BY_CAPABILITY = {90: Configuration(depth=64)}
# Where one program does better with other warps or stages.
_BY_PROGRAM = {(120, "masked_minimum"): _DEFAULT._replace(stages=1)}  # or it would spill


def configuration_for(capability: int, program: str = "") -> Configuration:
    return _BY_PROGRAM.get((capability, program), _BY_CAPABILITY.get(capability, _DEFAULT))
