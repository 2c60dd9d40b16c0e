"""The `gpudpc recut` command lines that the report offers."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from subprocess import list2cmdline


@dataclass(frozen=True)
class RecutCommand:
    """The quoted parts of a line. Options go between them, and a suffix for the folder after."""

    start: str
    end: str

    @classmethod
    def of(cls, model_path: Path) -> "RecutCommand":
        """Paths are absolute, so the line works in any directory."""
        join = list2cmdline if os.name == "nt" else shlex.join
        model_path = model_path.absolute()
        return cls(
            join(["gpudpc", "recut", str(model_path)]),
            join(["-o", str(model_path.parent / "recut")]),
        )

    def for_count(self, count: int) -> str:
        return f"{self.start} -k {count} {self.end}-k{count}"
