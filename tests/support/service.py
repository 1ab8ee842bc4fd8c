"""Runs a real server on loopback for the length of a test."""

import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def service(command, health_url, env=None, patience=240):
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, env=env)
        try:
            deadline = time.monotonic() + patience
            while not _answers(health_url):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{command[0]} did not start:\n{log.read().decode(errors='replace')[-3000:]}")
                time.sleep(0.3)
            yield
        finally:
            process.kill()
            process.wait()


def _answers(url):
    with suppress(OSError), urllib.request.urlopen(url, timeout=2):
        return True
    return False
