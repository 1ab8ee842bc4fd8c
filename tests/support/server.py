"""A loopback HTTP server that plays scripts, as a model server or as a tracing backend."""

import gzip
import itertools
import json
import re
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HOLD = object()  # wait until the script's `release` is set
CUT = object()  # drop the connection
DONE = b"data: [DONE]\n\n"


def frame(event):
    """One server-sent event: from bytes, a chunk, or a name and a chunk."""
    if isinstance(event, bytes):
        return event
    name, data = event if isinstance(event, tuple) else (event.get("type"), event)
    return (f"event: {name}\n" if name else "").encode() + f"data: {json.dumps(data)}\n\n".encode()


def sse(events):
    return b"".join(map(frame, events))


@dataclass
class Received:
    method: str
    path: str
    headers: dict
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)


@dataclass
class Script:
    """`events` answers a streamed request and `whole` any other. `events` may be a function of the body."""

    events: object = ()
    whole: object = None
    status: int = 200
    delay: float = 0
    url: str = ""
    keep_requests: bool = True
    #: The headers of every answer, in lower case. They may replace the content type.
    headers: dict = field(default_factory=dict)
    #: How many requests get a 503, with the advice to retry at once, before the script plays.
    failures: int = 0
    requests: list = field(default_factory=list)
    release: threading.Event = field(default_factory=threading.Event)


class Server(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.scripts = {}
        self._names = itertools.count()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def play(self, events=(), whole=None, **options):
        name = f"s{next(self._names)}"
        script = self.scripts[name] = Script(
            events, whole, url=f"http://127.0.0.1:{self.server_port}/{name}", **options
        )
        return script

    def release_all(self):
        for script in self.scripts.values():
            script.release.set()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], OSError):  # clients hang up on purpose
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def do_POST(self):
        _, name, path = self.path.split("/", 2)
        script, raw = self.server.scripts[name], self.read_body()
        if script.keep_requests:
            script.requests.append(Received(self.command, f"/{path}", dict(self.headers), raw))
        time.sleep(script.delay)
        if script.failures:
            script.failures -= 1
            self.send_head(503, {"retry-after-ms": "1", "content-length": "0"})
            return
        streamed = b'"stream":true' in raw.replace(b" ", b"") or re.search("stream=true|-stream$|:streamGenerate", path)
        if script.events and script.status == 200 and (streamed or script.whole is None):
            self.stream(script, script.events(json.loads(raw)) if callable(script.events) else script.events)
            return
        if script.whole is HOLD:
            script.release.wait(30)
            self.close_connection = True
            return
        data = script.whole if isinstance(script.whole, bytes) else json.dumps(script.whole or {}).encode()
        self.send_head(
            script.status, {"content-type": "application/json", "content-length": len(data)} | script.headers
        )
        self.wfile.write(data)

    do_GET = do_PUT = do_PATCH = do_POST

    def send_head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def read_body(self):
        if self.headers.get("transfer-encoding") == "chunked":
            raw = b""
            while size := int(self.rfile.readline(), 16):
                raw += self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
        else:
            raw = self.rfile.read(int(self.headers.get("content-length") or 0))
        return gzip.decompress(raw) if self.headers.get("content-encoding") == "gzip" else raw

    def stream(self, script, events):
        headers = {"content-type": "text/event-stream", "transfer-encoding": "chunked", "connection": "close"}
        self.send_head(200, headers | script.headers)
        for event in events:
            if event is CUT:
                return
            if event is HOLD:
                script.release.wait(30)
            else:
                data = frame(event)
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")
