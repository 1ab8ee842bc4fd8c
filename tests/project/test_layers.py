"""Imports point one way, and the core needs no SDK."""

import ast
import sys
from importlib.util import resolve_name

import pytest

from ..support.process import ROOT, run_python

SOURCE = ROOT / "src" / "unstream"
#: A module may import from its own package and from earlier layers.
LAYERS = [
    {"_errors", "_diagnostics", "_patching", "_cpython"},
    {"_plain"},
    {"_merge", "_span"},
    {"_protocols"},
    {"_aggregator", "_sinks", "_controls"},
    {"_capture", "_salvage", "_repair"},
    {"_tracing", "_cli", "_openai_repair"},
    {"_vendors"},
    {"_hooks", "_dropin"},
    {"opik", "langfuse", "otel"},
    {"_api"},
    {"__init__", "__main__", "_zero_code"},
]
#: The only packages that may import anything from outside the standard library, besides wrapt. Only the type
#: checker imports typing_extensions.
FOREIGN = {
    "opik": {"opik"},
    "langfuse": {"langfuse"},
    "otel": {"opentelemetry"},
    "_sinks": {"opentelemetry"},
    "_openai_repair": {"openai", "jiter"},
}


def layer(name):
    return next(at for at, names in enumerate(LAYERS) if name in names)


@pytest.mark.parametrize("path", sorted(SOURCE.rglob("*.py")), ids=lambda path: str(path.relative_to(SOURCE)))
def test_imports(path):
    parts = path.relative_to(SOURCE).with_suffix("").parts
    home, package = parts[0], ".".join(["unstream", *parts[:-1]])
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            target = (resolve_name("." * node.level + (node.module or ""), package) + ".").split(".")[1]
            card = (home, target) == ("_span", "_sinks")  # a span draws itself in a notebook
            assert target in (home, "") or card or layer(target) < layer(home), target
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            root = (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
            assert root in sys.stdlib_module_names | {"wrapt", "typing_extensions"} | FOREIGN.get(home, set())


def test_no_sdk_is_imported_and_a_missing_extra_names_its_install():
    program = """
        import importlib, sys, unstream
        names = [getattr(unstream, name) for name in unstream.__all__]
        assert not {"openai", "pydantic", "opik", "langfuse", "opentelemetry"} & sys.modules.keys()
        sys.modules.update(dict.fromkeys(["openai", "opik", "langfuse", "opentelemetry", "opentelemetry.trace"]))
        patches = [unstream.patch_openai, unstream.patch_opik, unstream.patch_langfuse]
        for attempt in [*patches, lambda: importlib.import_module("unstream.otel")]:
            try:
                attempt()
            except ImportError as error:
                print(str(error).partition("Run: ")[2])
    """
    expected = [f'pip install "unstream[{extra}]"' for extra in ("openai", "opik", "langfuse", "otel")]
    assert run_python(program).stdout.splitlines() == expected
