import platform
import subprocess
import sys
from importlib.metadata import version

from unstream._aggregator import build_name

from .builds import uncompiled_children

PARTS = ("overhead", "shares", "merging", "native", "whole_call", "footprint", "breadth", "growth", "repair")
#: These run a second time, uncompiled. `overhead` measures both builds itself.
BOTH_WAYS = ("merging", "whole_call", "breadth")


def run(part):
    """Each part has a process of its own, because some peers patch the SDK for good."""
    subprocess.run([sys.executable, "-m", f"benchmarks.{part}"], check=True)


versions = ", ".join(f"{name} {version(name)}" for name in ("openai", "opik", "langfuse", "litellm"))
print(f"Python {platform.python_version()} on {platform.machine()}; unstream {build_name()}; {versions}", flush=True)
for part in sys.argv[1:] or PARTS:
    run(part)
    if part in BOTH_WAYS:
        with uncompiled_children():
            run(part)
