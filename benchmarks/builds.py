"""The two builds that are measured: the installed, compiled package, and the same files uncompiled in `src/`."""

import os
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

SOURCE = str(Path(__file__).parents[1] / "src")


@contextmanager
def uncompiled_children():
    """The processes that start in this block import the package from `src/`."""
    with mock.patch.dict(os.environ, PYTHONPATH=SOURCE):
        yield
