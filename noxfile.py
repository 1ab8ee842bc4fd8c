"""Every check. `nox` runs those that need nothing but Python; CONTRIBUTING.md lists the rest."""

import os
import tempfile
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv"
nox.options.sessions = ["lint", "openai2", "openai3", "oldest", "notebooks", "package"]

OLDEST_PYTHON, NEWEST_PYTHON = "3.10", "3.15"
#: The lower bounds of the extras in pyproject.toml.
OLDEST = (
    *("wrapt==1.17.0", "openai==2.0.0", "groq==0.30.0", "cerebras-cloud-sdk==1.50.1", "anthropic==0.70.0"),
    *("mistralai==1.12.4", "litellm==1.80.0", "opik==2.2.103", "langfuse==4.0.0"),
)
SHARED = os.environ.get("UNSTREAM_SHARED")


def install_dev(session, *more):
    session.install("-e", ".", "--group", "dev", *more)


def pytest(session, marker=None):
    session.run("pytest", "-q", *(["-m", marker] if marker else ["-n", "auto"]), *session.posargs)


def shared_checks(session, *checks):
    """The suites that read the recordings and the black-box checks in the folder that UNSTREAM_SHARED names."""
    if SHARED:
        pytest(session, "recorded")
        protocols = [f"--protocol={name}" for name in ("chat", "anthropic", "completions", "assistants")]
        # The oracle for Responses runs within pytest above, which explains its one exception.
        recorded = ["recorded.py", f"{SHARED}/streams", *protocols]
        for script, *arguments in (recorded, ["lifecycle.py", "unstream"], ["sdk_repair.py"], *checks):
            session.run("python", f"{SHARED}/checks/{script}", *arguments)


@nox.session
def lint(session):
    install_dev(session, "--group", "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")


@nox.session
def openai2(session):
    """The newest opik, and the newest of all else that it allows, which means openai 2.x."""
    install_dev(session)
    pytest(session)
    shared_checks(session, ["dropin.py"])


@nox.session(python=NEWEST_PYTHON)
def openai3(session):
    """The newest of everything, with the last opik that allows it, on the newest Python."""
    extras = ".[groq,cerebras,anthropic,mistral,litellm,opik,langfuse,otel]"
    session.install("-e", extras, "openai>=3", "litellm>=1.115", "--group", "test")
    pytest(session)
    shared_checks(session)


@nox.session(python=OLDEST_PYTHON)
def oldest(session):
    """The oldest supported release of each SDK, on the oldest Python."""
    session.install("-e", ".", *OLDEST, "--group", "test")
    pytest(session)


@nox.session
def notebooks(session):
    install_dev(session, "--group", "notebooks")
    pytest(session, "notebooks")


@nox.session
def live(session):
    """Needs llama-server on PATH, and a GGUF file in UNSTREAM_MODEL."""
    install_dev(session)
    pytest(session, "live")


@nox.session
def phoenix(session):
    """Needs chromium on PATH. Set UNSTREAM_SCREENSHOT=docs/phoenix.png to renew the picture."""
    install_dev(session, "playwright")
    server = Path(session.create_tmp(), "phoenix").resolve()
    session.run("uv", "venv", "--quiet", "--clear", server, external=True)
    python = server / "bin" / "python"
    # This Phoenix release fails to import beside a newer OpenTelemetry SDK.
    packages = ("arize-phoenix==20.26.1", "opentelemetry-sdk<1.45")
    session.run("uv", "pip", "install", "--quiet", "--python", python, *packages, external=True)
    session.env["UNSTREAM_PHOENIX_PYTHON"] = str(python)
    pytest(session, "phoenix")


@nox.session(reuse_venv=False)
@nox.parametrize("source", ["wheel", "git"])
def package(session, source):
    """Installed with only its core dependency, and run outside the checkout."""
    with tempfile.TemporaryDirectory() as outside:
        if source == "wheel":
            session.run("uv", "build", "--quiet", "--wheel", "--out-dir", outside, external=True)
            session.install(str(*Path(outside).glob("*.whl")))
        else:
            session.install(f"git+{Path.cwd().as_uri()}")
        Path(outside, "capture.sse").write_text('data: {"choices":[{"delta":{"content":"Hi"},"finish_reason":"stop"}]}')
        with session.chdir(outside):
            assert '"content": "Hi"' in session.run("unstream", "capture.sse", silent=True)
            session.run("python", "-c", "import unstream; unstream.instrument(unstream.MemorySink())")


@nox.session
def soak(session):
    install_dev(session)
    session.run("python", "-m", "benchmarks.soak")


@nox.session
def bench(session):
    """All the benchmarks, or those named after `--`."""
    install_dev(session, "openinference-instrumentation-openai", "opentelemetry-instrumentation-genai-openai>=1.3b0")
    session.run("python", "-m", "benchmarks", *session.posargs)
    if not session.posargs or "repair" in session.posargs:
        session.install("openai>=3")
        session.run("python", "-m", "benchmarks", "repair")
