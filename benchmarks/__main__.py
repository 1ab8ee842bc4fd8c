import platform
import subprocess
import sys

PARTS = ("overhead", "merging", "footprint", "breadth", "growth", "repair")

print(f"Python {platform.python_version()} on {platform.machine()}", flush=True)
for part in sys.argv[1:] or PARTS:  # each in a process of its own, since some peers patch the SDK for good
    subprocess.run([sys.executable, "-m", f"benchmarks.{part}"], check=True)
