import platform
import subprocess
import sys
from importlib.metadata import version

PARTS = ("overhead", "shares", "merging", "footprint", "breadth", "growth", "repair")

versions = ", ".join(f"{name} {version(name)}" for name in ("openai", "opik", "langfuse", "litellm"))
print(f"Python {platform.python_version()} on {platform.machine()}; {versions}", flush=True)
for part in sys.argv[1:] or PARTS:  # each in a process of its own, since some peers patch the SDK for good
    subprocess.run([sys.executable, "-m", f"benchmarks.{part}"], check=True)
