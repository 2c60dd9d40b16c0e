"""What a comparison finds."""

from dataclasses import dataclass
from typing import Any

from gpudpc.analysis.data import Data
from gpudpc.analysis.labels import Groups
from gpudpc.analysis.scores import Scores
from gpudpc.analysis.tables import as_text
from gpudpc.backends.arrays import Floats, Ints

_PRINTED = ("clusters", "noise", "ari", "ami", "f_measure", "silhouette", "davies_bouldin", "kappa")
_SAMPLES = ("scored_rows", "half_rows")


@dataclass(frozen=True, eq=False)
class Result:
    """One method's outcome. If it was skipped, there is only the note that says why."""

    method: str
    labels: Ints | None = None  # for every row; -1 is noise
    rows: Ints | None = None  # those that it was fitted on
    tree: Floats | None = None  # in SciPy's linkage form; leaf i is rows[i]
    seconds: float | None = None
    note: str = ""
    scores: Scores | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """`comparison["ward"]` is that method's result; printing shows the main scores."""

    results: dict[str, Result]
    n_clusters: int | None  # as given, or as the graph method chose
    data: Data
    classes: Groups | None
    seed: int

    def __getitem__(self, method: str) -> Result:
        return self.results[method]

    def table(self) -> dict[str, list[Any]]:
        """Columns with an entry for each method, ready for `pandas.DataFrame`."""
        results = list(self.results.values())
        scores = [result.scores.overall if result.scores else {} for result in results]
        return {
            "method": list(self.results),
            **{name: [row.get(name) for row in scores] for name in max(scores, key=len)},
            "fitted_rows": [None if r.rows is None else len(r.rows) for r in results],
            "seconds": [result.seconds and round(result.seconds, 3) for result in results],
            "note": [result.note for result in results],
        }

    def __repr__(self) -> str:
        table = self.table()
        lines = [as_text({n: table[n] for n in ("method", *_PRINTED, "note") if n in table})]
        scored, half = (max(filter(None, table.get(n, [])), default=0) for n in _SAMPLES)
        if 0 < scored < len(self.data):
            lines.append(f"Silhouette and within-cluster error are among {scored:,} random rows.")
        if 0 < half < len(self.data) // 2:
            lines.append(f"Agreement and kappa are between two samples of {half:,} rows.")
        return "\n".join(lines)
