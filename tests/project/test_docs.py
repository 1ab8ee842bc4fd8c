"""The manual's samples run, its links lead somewhere, and the demo does what the README says."""

import json
import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

from ..support.process import ROOT, run_python

PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]
SAMPLES = {
    page.name: "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)) for page in PAGES
}
SET_UP = """
import os, sys
sys.path.insert(0, "examples")
import demo_server
url = demo_server.start()
os.environ.update(OPENAI_BASE_URL=url, OPIK_URL_OVERRIDE=url, LANGFUSE_BASE_URL=url, LANGFUSE_HOST=url)
os.environ.update(OPENAI_API_KEY="none", LANGFUSE_PUBLIC_KEY="pk", LANGFUSE_SECRET_KEY="sk")
"""


@pytest.mark.parametrize("name", [name for name, code in SAMPLES.items() if code])
def test_samples(name):
    for package in re.findall(r"^(?:from|import) (\w+)", SAMPLES[name], re.MULTILINE):
        if find_spec(package) is None:
            pytest.skip(f"{package} is not installed")
    assert "Traceback" not in run_python(SET_UP + SAMPLES[name]).stderr


def anchors(page):
    """The names that GitHub gives to the headings of a page."""
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_demo():
    done = subprocess.run([sys.executable, ROOT / "examples/demo.py"], capture_output=True, text=True, check=True)
    calls = [choice["message"]["tool_calls"] for choice in json.loads(done.stdout)["choices"]]
    assert [[json.loads(call["function"]["arguments"]) for call in each] for each in calls] == [
        [{"city": "Porto"}, {"zone": "Europe/Lisbon"}],
        [{"zone": "WET"}, {"city": "Porto, PT"}],
    ]
    assert "demo-model | ok" in done.stderr
