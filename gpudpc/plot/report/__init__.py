"""`report.html`: a model's pictures and tables in one file that needs no network."""

from gpudpc.plot.report.page import write_report

__all__ = ["write_report"]
