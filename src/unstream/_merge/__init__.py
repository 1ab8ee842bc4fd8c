"""The merger: it builds one JSON value out of many fragments, and knows no protocol.

Theory of operation
-------------------

A stream sends a response in *fragments*: a few characters of a text, the name of a tool call, a finish reason. The
merger holds a tree that has the shape of the response, and hands each fragment to its place in that tree.

A *slot* is one node of the tree. It takes fragments with `add`, and gives the merged value with `value`.

    Text        concatenates strings                                            text.py
    Record      is an object, and merges each field by a rule                   record.py
    Keyed       is a list whose entries are known by their index                record.py
    Blocks      is a list whose entries are known by index, type and id         blocks.py
    Parts       is a list in which a fragment continues the entry before it     parts.py
    ToolCalls   decides which call a fragment belongs to                        tool_calls.py
    Usage       keeps the latest of each token count                            counts.py

A *rule* is a function that merges one fragment into one field of a record. A protocol gives each kind of object a
table of rules (`rules.py`), such as `{"id": first, "content": concat, "*": last}`. `Record.merge` is the one loop that
applies those tables. It keeps a *route* for each key, so that it need not ask a rule again when the fragment only
repeats the last one, when the rule has named the slot that takes all later fragments, or when none of them can matter.

Some events bring a *snapshot*, which is the provider's own view of a whole object. An opening snapshot *seeds* a
record, and the fragments go on from there. A closing snapshot has the last word, except that it never erases what was
streamed (`snapshots.py`).

All slots of one stream share a `MergeState` (`state.py`): the number of the current chunk, the notes, the limits and
the provider's error. A *note* tells the user that something was irregular.

Building the result changes no slot, so it can be done after any chunk. Each building is an `Assembly`
(`assembly.py`). What can be judged only in hindsight, such as arguments that were sent twice, is a *repair*. Repairs
are worked out anew for each assembly and are never stored, because a later chunk can overturn one (`arguments.py`,
`hindsight.py`).

Three things hold everywhere. A chunk is neither changed nor kept. An index from the wire is a label and never a list
position. Null, `""`, `[]` and `{}` mean that nothing was sent, so they never erase a value.

A module that has a `.pxd` file beside it is compiled with Cython where a compiler is at hand. That file only declares
types. A new attribute of a class that it lists must be declared there too.
"""
