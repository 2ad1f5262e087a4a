"""Tests that start real processes go first, so that a parallel run does not end waiting for one."""

SLOWEST = ("tests/end_to_end/", "tests/config/stack/test_up", "tests/observability/test_production")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.nodeid.startswith(SLOWEST))
