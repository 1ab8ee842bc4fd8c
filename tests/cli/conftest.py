import pytest

from unstream._cli import main


@pytest.fixture
def run(tmp_path, capsys):
    """Runs the command on a capture. Returns its exit status, its stdout and its stderr."""

    def run(capture, *options):
        path = tmp_path / "capture"
        path.write_bytes(capture if isinstance(capture, bytes) else capture.encode())
        capsys.readouterr()
        return main([str(path), *options]), *capsys.readouterr()

    return run
