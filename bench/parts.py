"""The command line of a benchmark that is made of named parts."""

import argparse
import sys

from gpudpc.benchmark.machine import describe_machine


def run_parts(description, parts):
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    chosen = parser.parse_args().only
    sys.stdout.reconfigure(line_buffering=True)
    print(describe_machine())
    for name in chosen:
        print(f"\n== {name}")
        by_name[name]()
