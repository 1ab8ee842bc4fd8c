"""The least that merging typed chunks could cost."""


def bare_loop(chunks):
    """Finds each piece and looks for unknown fields, but applies no rule and builds no response."""
    texts, other = {}, []
    for chunk in chunks:
        sent = chunk.__dict__
        if chunk.__pydantic_extra__ or sent["usage"]:
            other.append(sent)
        for choice in sent["choices"]:
            sent = choice.__dict__
            if choice.__pydantic_extra__ or sent["finish_reason"] or sent["logprobs"]:
                other.append(sent)
            index, delta = sent["index"], sent["delta"]
            sent = delta.__dict__
            if delta.__pydantic_extra__:
                other.append(sent)
            for key in delta.__pydantic_fields_set__:
                if key != "tool_calls":
                    texts.setdefault((index, key), []).append(sent[key])
                    continue
                for call in sent[key]:
                    fields = call.__dict__
                    function = fields["function"]
                    if call.__pydantic_extra__ or function.__pydantic_extra__ or fields["id"]:
                        other.append(fields)
                    texts.setdefault((index, fields["index"]), []).append(function.__dict__["arguments"])
    return ["".join(pieces) for pieces in texts.values()]
