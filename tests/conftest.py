"""One fixture runs a test on every backend; another finds the public data, if it is there."""

import os
import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.engines import ENGINES, thin_interpreted

settings.register_profile(
    "quick",
    max_examples=20,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption(
        "--shared",
        default=os.environ.get("GPUDPC_SHARED", "../shared"),
        help="folder with reference/, shapes/ and labelled/; tests that need it skip without it",
    )
    parser.addoption(
        "--no-skips", action="store_true", help="fail a test that lacks anything but a GPU"
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _failed_if_skipped(item.config, (yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _failed_if_skipped(collector.config, (yield))


def _failed_if_skipped(config, report):
    if report.skipped and not hasattr(report, "wasxfail") and config.getoption("--no-skips"):
        reason = report.longrepr[-1]
        if not re.search("needs a real GPU|no GPU for|has no CUDA", reason):
            report.outcome, report.longrepr = "failed", f"--no-skips: {reason}"
    return report


@pytest.fixture(scope="session")
def shared(request):
    folder = request.config.rootpath / Path(request.config.getoption("--shared"))
    if not (folder / "reference").is_dir():
        pytest.skip(f"no public data in {folder}")
    return folder


@pytest.fixture(params=ENGINES)
def engine(request):
    """A function from a tile size (or None) to a backend, for each backend in turn."""
    return ENGINES[request.param]


def pytest_collection_modifyitems(config, items):
    thin_interpreted(config, items)
