"""Rewrites a chat stream so that an accumulator which only concatenates gets the right tool calls.

The merger decides which call a fragment belongs to and what each call ends up as. This package decides when a part of
a call is certain, and passes it on. It knows no SDK. From the outside in:

    streams.py      `repair(stream)` reads a stream through a `ChatRepair`
    chat.py         `ChatRepair` takes chunks, and gives back either the same objects or rewritten ones
    gaps.py         fills what a chunk lacks outside its tool calls, such as a null delta
    ending.py       tells the end of a stream without a finish reason from a cut
    chunks.py       reads and copies the chunks of any SDK
    sequencer.py    holds the fragments of one choice, and releases its calls one after another
    certainty.py    says how much of a call's arguments no later fragment can overturn
    fragment.py     takes one fragment apart
    relay.py        remembers what an accumulator has of a call, and writes the fragment that comes next

A fragment is *held* from its arrival until it is *released*. When a choice ends, it is *settled*: the merger gives its
final calls, and all that they still lack is released. `patch_openai()` holds nothing, and uses `relay.py` directly.

As in the merger, a new attribute of a class that a `.pxd` file lists must be declared there too.
"""

from .chat import ChatRepair
from .streams import repair

__all__ = ["ChatRepair", "repair"]
