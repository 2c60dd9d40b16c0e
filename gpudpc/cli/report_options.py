"""The options for the clusters' names, the map and the page. `report_steps.py` acts on them."""

import argparse


def add_report(parser: argparse.ArgumentParser) -> None:
    """--text-column, --report-columns and --map."""
    from gpudpc.cli.options import comma_list

    group = parser.add_argument_group("names and report (a saved model keeps these)")
    group.add_argument(
        "--text-column",
        metavar="NAME",
        help="names the clusters and goes in the report; '' for none "
        "(default: the column with the longest texts)",
    )
    group.add_argument(
        "--report-columns",
        type=comma_list,
        metavar="A,B,...",
        help="more columns to put in the report",
    )
    group.add_argument(
        "--map",
        metavar="HOW",
        help="neighbors, mds, two columns X,Y, or a file of rows x 2 coordinates "
        "(default: auto, which draws 2-D input as it is and any other from its neighbours)",
    )
