"""Every notebook runs offline, and prints what it says that it will."""

import json

import pytest

from ..support.process import ROOT

pytestmark = pytest.mark.notebooks

SHOWS = {
    "flagged_span": ["not valid JSON", "req_42", "Timeline", "choices[0].tool_calls[1]"],
    "repair_langchain": ["before: hire_bike {}", "after: hire_bike {'hours': 3}", "placeholder"],
    "quick_start": ["get_weather", "cancelled"],
    "opik": ["reasoning: None", "choice 1 | reasoning: The time is quicker."],
    "langfuse": ["thinking: None", "The time is quicker."],
    "opentelemetry_phoenix": ["Two lookups are needed.", "Europe/Lisbon"],
    "repair_openai": ["IndexError", "done: 0 get_weather", "done: 1 get_time"],
}


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.ipynb")), ids=lambda path: path.stem)
def test_notebook(path):
    import nbclient
    import nbformat

    notebook = nbformat.read(path, as_version=4)
    nbclient.execute(notebook, cwd=str(path.parent), timeout=300)
    # A kernel may send one printed line in several pieces.
    pieces = (output.get("text") or json.dumps(output) for cell in notebook.cells for output in cell.get("outputs", ()))
    outputs = "".join(pieces)
    assert [text for text in SHOWS[path.stem] if text not in outputs] == []
