"""Writes AWS's binary event stream."""

import json
import struct
import zlib


def sealed(data):
    return data + struct.pack(">I", zlib.crc32(data))


def frame(headers, payload=b"", raw_headers=b""):
    head = raw_headers + b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in headers.items()
    )
    return sealed(sealed(struct.pack(">II", 16 + len(head) + len(payload), len(head))) + head + payload)


def event_frame(event, raw_headers=b""):
    ((name, payload),) = event.items()
    padded = json.dumps(payload | {"p": "abcd"}).encode()
    return frame({":message-type": "event", ":event-type": name}, padded, raw_headers)
