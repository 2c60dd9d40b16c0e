"""`gpudpc info`: the backends of this machine."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has no options."""


def run(args: argparse.Namespace) -> None:
    import platform
    from importlib.metadata import version

    from gpudpc.backends.choose import list_backends
    from gpudpc.cli.terminal import say
    from gpudpc.pairs.sweep.monitor import Monitor

    say(f"gpudpc {version('gpudpc')}, Python {platform.python_version()}, {platform.platform()}\n")
    for name, usable, detail in list_backends(Monitor("auto").track):
        say(f"{name:<7}{'usable' if usable else 'missing':<9}{detail}")
