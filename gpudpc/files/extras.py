"""The libraries that only some formats need."""

from importlib import import_module
from typing import Any

from gpudpc.errors import InputError


def library(name: str, extra: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise InputError(f"reading it needs {name}: pip install 'gpudpc[{extra}]'") from error
