"""A loopback model server in a process of its own, so that its work is not measured."""

import multiprocessing
import threading

from tests.support.server import Server


def serve_apart(*scripts):
    """The URL at which each script's events are played."""
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=_serve, args=(theirs, scripts), daemon=True).start()
    return ours.recv()


def _serve(pipe, scripts):
    server = Server()
    pipe.send([server.play(events, keep_requests=False).url for events in scripts])
    threading.Event().wait()
