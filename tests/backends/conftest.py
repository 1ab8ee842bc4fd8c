import pytest


@pytest.fixture
def backend(request, server):
    opened = request.param(server.play())
    yield opened
    opened.script.delay, opened.script.status = 0, 200
    opened.close()
