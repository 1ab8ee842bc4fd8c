"""OpenTelemetry's launcher starts tracing in an unchanged program, but only when it is asked to."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from ..support import wire
from ..support.sdks import OPENAI

PROGRAM = """
import openai, sys
list(openai.OpenAI(api_key="none", base_url=sys.argv[1]).chat.completions.create(model="m", messages=[], stream=True))
"""


@pytest.mark.parametrize(("switch", "spans"), [("1", 1), ("", 0), ("0", 0)])
def test_the_launcher(server, switch, spans):
    pytest.importorskip("opentelemetry.distro")
    settings = {"OTEL_TRACES_EXPORTER": "console", "OTEL_METRICS_EXPORTER": "none", "OTEL_LOGS_EXPORTER": "none"}
    launcher = Path(sys.executable).with_name("opentelemetry-instrument")
    command = [launcher, sys.executable, "-c", PROGRAM, server.play(OPENAI.events(wire.TEXT)).url]
    environment = os.environ | settings | {"UNSTREAM_INSTRUMENT": switch}
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
    assert done.stdout.count('"unstream.status": "ok"') == spans
