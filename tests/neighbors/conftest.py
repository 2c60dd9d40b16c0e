import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Triton's interpreter takes seconds for a search, so only CI runs those cases."""
    for item in items:
        if item.path.parent.name == "neighbors" and "triton-interpreter" in item.name:
            item.add_marker(pytest.mark.slow)
