"""The report's tables, as HTML. Every value from outside is escaped here."""

from collections.abc import Iterable
from html import escape
from typing import Any

import numpy as np

from gpudpc.backends.arrays import Ints
from gpudpc.plot.fitted import Fitted
from gpudpc.plot.partition import first_of_each
from gpudpc.plot.report.commands import RecutCommand
from gpudpc.plot.report.words import RowWords
from gpudpc.plot.scene import colors

_CENTRAL_ROWS = 5
_LISTED_CLUSTERS = 1000
_RUN_SETTINGS = ("client", "checkpoint", "progress")  # they have no bearing on the result


def clusters(fit: Fitted, words: RowWords) -> str:
    """Each cluster, largest first, with its counts and its most central rows."""
    count = len(fit.centers)
    sizes = np.bincount(fit.labels, minlength=count)
    cores = np.bincount(fit.labels[~fit.halo], minlength=count)
    listed = np.argsort(-sizes, kind="stable")[:_LISTED_CLUSTERS]
    groups = _central_rows(fit, listed)
    rows = np.concatenate(groups)
    text = words.text(rows)
    described = iter(zip(words.ids(rows), *text.values(), strict=True))

    html = [f"<thead>{_row(['Cluster', 'Size', 'Core', 'Halo', 'Id', *text], 'th')}</thead>"]
    for label, color, group in zip(listed, colors(listed), groups, strict=True):
        lead = [f'<i style="background:{color}"></i><a href="#map">{label}</a>']
        lead += [f"{n:,}" for n in (sizes[label], cores[label], sizes[label] - cores[label])]
        spanning = "".join(f'<td class="count" rowspan="{len(group)}">{cell}</td>' for cell in lead)
        first = f"<tr>{spanning}{_cells(next(described))}</tr>"
        others = "".join(_row(next(described)) for _ in group[1:])
        html.append(f'<tbody id="cluster-{label}">{first}{others}</tbody>')
    note = "Largest first. Each centre, in bold, is followed by the cluster's densest other rows."
    if len(listed) < count:
        note += f" Only the {len(listed):,} largest clusters are listed."
    return f'<p class="note">{note}</p><table id="clusters">{"".join(html)}</table>'


def _central_rows(fit: Fitted, listed: Ints) -> list[Ints]:
    """For each listed cluster, its centre and then its densest rows, passing over copies."""
    eligible = (fit.delta > 0) & np.isin(fit.labels, listed)
    eligible[fit.centers] = False
    rows = np.flatnonzero(eligible)
    rows = rows[np.argsort(-fit.rho[rows], kind="stable")]
    rows = first_of_each(rows, fit.labels, _CENTRAL_ROWS - 1)
    labels = fit.labels[rows]
    return [np.append(fit.centers[label], rows[labels == label]) for label in listed]


def other_counts(fit: Fitted, command: RecutCommand) -> str:
    """The other counts that the data supports, each with the command that gives it."""
    counts = [count for count in fit.model.supported_counts_ if count != len(fit.centers)]
    if not counts:
        return '<p class="note">No other count stands out in this data.</p>'
    body = "".join(
        f'<tr><td class="count">{count:,}</td><td><code>{escape(command.for_count(count))}</code>'
        for count in counts
    )
    head = _row(["Clusters", "Command"], "th")
    return f'<p class="note">Best supported first.</p><table id="counts">{head}{body}</table>'


def settings(fit: Fitted) -> str:
    """The parameters that are set, and what the fit resolved."""
    model = fit.model
    given = {k: v for k, v in model.get_params(deep=False).items() if k not in _RUN_SETTINGS}
    found = {
        "method": model.method_,
        "backend": model.backend_,
        "dc": model.dc_,
        "neighbour recall": model.recall_,
    }
    shown = {name: value for name, value in given.items() if value is not None}
    shown |= {name: value for name, value in found.items() if value is not None}
    body = "".join(_row([name, _plain(value)]) for name, value in shown.items())
    return f'<table id="settings">{body}</table>'


def _plain(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _row(values: Iterable[str], tag: str = "td") -> str:
    return f"<tr>{_cells(values, tag)}</tr>"


def _cells(values: Iterable[str], tag: str = "td") -> str:
    return "".join(f"<{tag}>{escape(value)}</{tag}>" for value in values)
