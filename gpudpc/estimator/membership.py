"""What a model says of new rows."""

from typing import Any, Self


class Membership(tuple[Any, Any, Any]):
    """It unpacks into labels, strength and halo. The outlier score is there by name only."""

    _fields = "labels", "strength", "halo"
    outlier_score: Any

    def __new__(cls, labels: Any, strength: Any, halo: Any, outlier_score: Any) -> Self:
        membership = super().__new__(cls, (labels, strength, halo))
        membership.outlier_score = outlier_score
        return membership

    def __getnewargs__(self) -> tuple[Any, ...]:
        return *self, self.outlier_score

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self, strict=True))

    @property
    def labels(self) -> Any:
        return self[0]

    @property
    def strength(self) -> Any:
        return self[1]

    @property
    def halo(self) -> Any:
        return self[2]
