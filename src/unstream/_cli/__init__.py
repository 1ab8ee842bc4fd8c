"""The command line: arguments, files and exit statuses."""

from __future__ import annotations

import argparse
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from typing import Any

from .. import __version__
from .._aggregator import Aggregator, build_name
from .._capture.paste.reader import PasteReader
from .._capture.source import BLOCK_SIZE, Source
from .._capture.split import Response, read_responses
from .._errors import UnstreamError
from .._sinks.text import printable
from .explain import explain, timed_aggregator

COMPLETE, INCOMPLETE, UNREADABLE = 0, 1, 2

#: What JSON may leave raw although a terminal acts on it: C1 controls, direction marks, lone surrogates.
_ACTIVE = re.compile("[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="unstream",
        description="Print the non-streamed JSON of a captured LLM stream.",
        epilog="Exit status: 0 complete; 1 incomplete, with the partial result printed; 2 unreadable.",
    )
    parser.add_argument("file", metavar="FILE", help="a response body, a log or printed chunks; - for stdin")
    parser.add_argument("--explain", action="store_true", help="show what was sent and repaired, in place of JSON")
    parser.add_argument("--version", action="version", version=f"unstream {__version__} ({build_name()})")
    arguments = parser.parse_args(argv)
    name = "stdin" if arguments.file == "-" else arguments.file
    try:
        return _run(arguments.file, arguments.explain)
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return COMPLETE
    except OSError as error:
        _say(f"{name}: {error.strerror}")
    except UnstreamError as error:
        _say(f"{name}: {error}")
    return UNREADABLE


def _run(path: str, explaining: bool) -> int:
    source, paste = Source(_pieces(path)), PasteReader()
    reader, blocks = source.as_body() if source.is_binary or source.is_one_long_array else (paste, source.as_text())
    status = _print_responses(
        read_responses(reader, blocks, timed_aggregator if explaining else Aggregator), explaining
    )
    for note in paste.skipped.notes():
        _say(note)
    return status


def _print_responses(responses: Iterator[Response], explaining: bool) -> int:
    status = COMPLETE
    for number, response in enumerate(responses, 1):
        if not (response.aggregator.protocol or response.aggregator.error):
            raise UnstreamError("no chunks: none of the JSON in it belongs to a known stream protocol")
        title = f"response {number}" if number > 1 or response.next_at else "response"
        problem = _problem(response)
        if explaining:
            _print("\n" * (number > 1) + explain(response.aggregator, title, problem))
        else:
            _print(_as_json(response.aggregator.finish()))
            for remark in response.aggregator.notes + ([f"{title} is incomplete: {problem}"] if problem else []):
                _say(remark)
        status = INCOMPLETE if problem else status
    return status


def _pieces(path: str) -> Iterator[bytes]:
    source: Any = nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb")  # noqa: SIM115
    with source as file, suppress(KeyboardInterrupt):  # Ctrl-C on a live stream shows what came so far
        yield from iter(lambda: file.read1(BLOCK_SIZE), b"")


def _problem(response: Response) -> str | None:
    if response.aggregator.error:
        return "the provider sent an error"
    if response.cut:
        return "the capture stops in the middle of a chunk"
    return None if response.aggregator.complete else "the provider did not mark its end"


def _as_json(result: Any) -> str:
    return _ACTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(result, indent=2, ensure_ascii=False))


def _print(text: str) -> None:
    sys.stdout.buffer.write(f"{text}\n".encode())
    sys.stdout.buffer.flush()


def _say(message: str) -> None:
    print(f"unstream: {printable(message)}", file=sys.stderr)
