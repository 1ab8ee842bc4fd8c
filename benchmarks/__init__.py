"""Measurements beside the peers. Run them all with `python -m benchmarks`, or name some."""

from tests.support import offline  # noqa: F401
