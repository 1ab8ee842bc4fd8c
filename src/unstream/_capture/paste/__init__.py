"""Pastes: captures as people copy them from a terminal, a log or a notebook into a bug report.

    $ python app.py
    09:15:01 DEBUG got ChatCompletionChunk(id='c1', choices=[Choice(delta=ChoiceDelta(content='Hi'), index=0)])

The reader searches each line for the start of a *value*, which is JSON or a printed Python object, and follows it to
its end, over several lines if need be. It never searches inside a value, so the model's text is safe. The text before
a value is its *prefix*, and a line without a chunk is *chatter*. Both are skipped and reported. Text that cannot be
read but looks like a part of a chunk is an error, unless it is the last thing in the paste, which was then cut.

    reader.py       the loop over lines, and the decision between chunk, chatter and error
    printed.py      where a value starts and ends
    surroundings.py the text around the values
    python_repr.py  from a printed Python object to plain data
    recognise.py    whether plain data is a chunk
    quoted.py       a body that was printed in pieces, as bytes or strings
    events.py       the names of server-sent events, and the order of what was found
    skipped.py      the report of what was skipped
"""
