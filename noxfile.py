"""Every check. `nox` runs those that need only Python and a C compiler, and CONTRIBUTING.md lists the rest."""

import os
import shutil
import tempfile
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv"
nox.options.sessions = ["lint", "oldest", "newest", "notebooks", "package"]

OLDEST_PYTHON, NEWEST_PYTHON = "3.10", "3.15"
#: The lower bounds of the extras in pyproject.toml.
OLDEST = (
    *("wrapt==1.17.0", "openai==2.0.0", "groq==0.30.0", "cerebras-cloud-sdk==1.50.1", "anthropic==0.70.0"),
    *("mistralai==1.12.4", "litellm==1.80.0", "opik==2.2.103", "langfuse==4.0.0"),
    *("google-genai==1.60.0", "ollama==0.4.7", "boto3==1.34.116", "aiobotocore==2.13.1"),
)
EXTRAS = "groq,cerebras,anthropic,mistral,litellm,gemini,bedrock,ollama,opik,langfuse,otel"
#: These are not a dependency group, because they need openai 3.x, and uv resolves all groups together.
FRAMEWORKS = (
    *("openai>=3", "litellm>=1.115", "langchain", "langchain-openai", "langgraph", "llama-index-llms-openai-like"),
    *("openai-agents", "pydantic-ai-slim[openai]", "smolagents", "strands-agents[openai]>=1"),
    *("openinference-instrumentation-langchain", "openinference-instrumentation-openai-agents"),
)
SHARED = os.environ.get("UNSTREAM_SHARED")


def install_dev(session, *more):
    """An editable install, which is never compiled."""
    session.install("-e", ".", "--group", "dev", *more)


def install_compiled(session, *requirements, extras=""):
    """The variable makes a failed compilation fatal, and tells a test which build to expect."""
    session.env["UNSTREAM_COMPILE"] = "1"
    session.install(f".[{extras}]" if extras else ".", "--reinstall-package", "unstream", *requirements)


def pytest(session, marker=None):
    session.run("pytest", "-q", *(["-m", marker] if marker else ["-n", "auto"]), *session.posargs)


def check(session, script, *arguments):
    """One of the black-box checks in the folder that UNSTREAM_SHARED names, if it names one."""
    if SHARED:
        session.run("python", f"{SHARED}/checks/{script}", *arguments)


def check_faults(session, *folders):
    """One script is left out, because it wants no note where a closing response lacks an item that was streamed.

    That is a repair, and every repair leaves a note. `tests/merging/test_events.py` covers the script's events.
    """
    if SHARED:
        with tempfile.TemporaryDirectory() as copies:
            ignore = shutil.ignore_patterns("responses_unknown_events.py")
            for folder in folders:
                shutil.copytree(f"{SHARED}/faults/{folder}", f"{copies}/{folder}", ignore=ignore)
            check(session, "faults.py", copies)


def check_recordings_and_endings(session):
    if SHARED:
        pytest(session, "recorded")
    check(session, "recorded.py", f"{SHARED}/streams")
    check(session, "lifecycle.py", "unstream")
    check(session, "sdk_repair.py")
    check(session, "native.py")
    check(session, "controls.py")


@nox.session
def lint(session):
    install_dev(session, "--group", "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")


@nox.session(python=OLDEST_PYTHON)
def oldest(session):
    """The tests, compiled, with the oldest supported release of each SDK on the oldest Python."""
    install_compiled(session, *OLDEST, "--group", "test")
    pytest(session)
    check(session, "native.py")


@nox.session(python=NEWEST_PYTHON)
def newest(session):
    """The tests, compiled, with the newest of everything on the newest Python. That takes a slightly older opik."""
    install_compiled(session, "openai>=3", "litellm>=1.115", "--group", "test", "--group", "checks", extras=EXTRAS)
    pytest(session)
    check_recordings_and_endings(session)
    check_faults(session, "safety", "tokens", "streams", "coverage", "backends", "repair")


@nox.session
def uncompiled(session):
    """The black-box checks in the environment of `uv run pytest`, which has the newest opik and so openai 2.x."""
    install_dev(session, "--group", "checks")
    check_recordings_and_endings(session)
    check(session, "dropin.py")
    check_faults(session, "safety_openai2", "streams")


@nox.session
def frameworks(session):
    """Tokens are counted once under agent frameworks, and each of eight frameworks gets the right tool calls."""
    session.install("-e", ".[opik,langfuse,otel]", "--group", "test", *FRAMEWORKS)
    pytest(session, "frameworks")
    check(session, "frameworks.py", f"{SHARED}/cases", "--recorded", f"{SHARED}/streams/chat")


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
@nox.parametrize("build", ["compiled", "uncompiled"])
def package(session, source, build):
    """Installed with only its core dependency, with a compiler and without, and run outside the checkout."""
    if build == "uncompiled":
        session.env["CC"] = "no-such-compiler"
    with tempfile.TemporaryDirectory() as outside:
        if source == "wheel":
            session.run("uv", "build", "--quiet", "--out-dir", outside, external=True)  # It goes by way of the sdist.
            session.install(str(*Path(outside).glob("*.whl")))
        else:
            session.install("--no-cache", f"git+{Path.cwd().as_uri()}")
        Path(outside, "capture.sse").write_text('data: {"choices":[{"delta":{"content":"Hi"},"finish_reason":"stop"}]}')
        with session.chdir(outside):
            assert f"({build}" in session.run("unstream", "--version", silent=True)
            assert '"content": "Hi"' in session.run("unstream", "capture.sse", silent=True)
            session.run("python", "-c", "import unstream; unstream.instrument(unstream.MemorySink())")


@nox.session
def soak(session):
    install_dev(session)
    session.run("python", "-m", "benchmarks.soak")


@nox.session
def bench(session):
    """All the benchmarks, or those named after `--`."""
    install_compiled(session, "--group", "dev", "opentelemetry-instrumentation-genai-openai>=1.3b0")
    session.run("python", "-m", "benchmarks", *session.posargs)
    if not session.posargs or "repair" in session.posargs:
        session.install("openai>=3")
        session.run("python", "-m", "benchmarks", "repair")
