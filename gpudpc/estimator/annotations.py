"""Which of a model's annotations still hold when its rows change or are left out."""

from typing import Any

from numpy.typing import NDArray

type Annotations = dict[str, NDArray[Any]]

# The command line keeps the input's other columns under the first, and names some by the rest.
_COLUMNS = ("carried_arrow", "text_column", "report_columns")
_FEATURES = ("features", "vector")


def without_columns(annotations: Annotations) -> Annotations:
    """A map given as coordinates is two such columns. One given by its name stays."""
    dropped = (*_COLUMNS, "map") if getattr(annotations.get("map"), "ndim", 0) else _COLUMNS
    return {name: value for name, value in annotations.items() if name not in dropped}


def for_more_rows(annotations: Annotations) -> Annotations:
    return {k: v for k, v in without_columns(annotations).items() if k != "ids_arrow"}


def of_features(annotations: Annotations, names: NDArray[Any] | None) -> Annotations:
    """Only what finds the features in a table of new rows."""
    kept = {name: annotations[name] for name in _FEATURES if name in annotations}
    return kept if names is None else {**kept, "features": names.astype(str)}
