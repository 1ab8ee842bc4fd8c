"""Under `repair=True`, each framework that is installed gives its agent the right calls for every case."""

import asyncio
from importlib import metadata

import pytest

import unstream

from ..repair.frameworks import FRAMEWORKS, RIGHT_CALLS, outcomes

pytestmark = pytest.mark.frameworks


@pytest.mark.parametrize(("distribution", "driver"), FRAMEWORKS.values(), ids=[name for name, _ in FRAMEWORKS.values()])
def test_every_case_gives_the_right_calls(server, distribution, driver):
    if not list(metadata.distributions(name=distribution)):
        pytest.skip(f"{distribution} is not installed")
    unstream.instrument(sink=[], repair=True)
    try:
        assert asyncio.run(outcomes(driver, server)) == dict.fromkeys(RIGHT_CALLS, "right")
    finally:
        unstream.uninstrument()
