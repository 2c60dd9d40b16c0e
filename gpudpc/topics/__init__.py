"""Names and keywords for clusters of texts."""

from gpudpc.topics.keywords import name_clusters

__all__ = ["name_clusters"]
