"""The older text models behind Bedrock's InvokeModel. Each family has its own names for a text and a finish reason.

    Titan     {"outputText": "Hello", "index": 0, "completionReason": "FINISH", "totalOutputTextTokenCount": 2}
    Llama     {"generation": "Hello", "stop_reason": "stop", "generation_token_count": 2}
    Claude    {"completion": "Hello", "stop_reason": "stop_sequence"}
    Cohere    {"text": "Hello", "is_finished": false}, and then {"is_finished": true, "finish_reason": "COMPLETE"}
    Mistral   {"outputs": [{"text": "Hello", "stop_reason": "stop"}]}

Bedrock adds `amazon-bedrock-invocationMetrics` to the last chunk of any family.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from .._merge import rules as rule
from .._merge.assembly import Assembly
from .._merge.record import Keyed, Record, Rules, indexed
from .._merge.state import MergeState
from .._plain import Json, dig, objects, plain, view
from . import reading
from .accumulator import Accumulator, failure_in
from .base import Protocol
from .chat import first_choice
from .usage import count, token_counts, total

INVOCATION_METRICS = "amazon-bedrock-invocationMetrics"


class Family(NamedTuple):
    """The names that one family of models uses."""

    text: str
    finish_reason: str
    #: The list in which the whole response has one result for each prompt. Without one, the response is the result.
    results: str | None = None
    #: A field that tells this family's chunks from those of another family with the same name for its text.
    mark: str | None = None


_COMMAND_R = Family("text", "finish_reason", mark="event_type")
FAMILIES = (
    Family("outputText", "completionReason", "results"),  # Titan
    Family("generation", "stop_reason"),  # Llama
    Family("completion", "stop_reason"),  # Claude's text completions
    _COMMAND_R,  # Cohere Command R
    Family("text", "finish_reason", "generations", mark="is_finished"),  # Cohere Command
    Family("text", "stop_reason", "outputs", mark="outputs"),  # Mistral
    Family("text", "stop_reason", "choices", mark="choices"),  # DeepSeek
)

_RESULT_RULES: Rules = {**{family.text: rule.concat for family in FAMILIES}, "index": rule.drop, "*": rule.last}
_RESPONSE_RULES: Rules = {
    **dict.fromkeys(("index", "is_finished", "event_type"), rule.drop),
    # Command R closes with the whole response, which adds citations and calls to the text that was streamed.
    "response": lambda response, key, whole: response.merge(reading.without(view(whole), "text")),
    **{family.text: rule.concat for family in FAMILIES},
    "*": rule.last,
}
_SETTING_NAMES = {
    **dict.fromkeys(("maxTokenCount", "max_gen_len", "max_tokens_to_sample"), "max_tokens"),
    "topP": "top_p",
    "p": "top_p",
    "k": "top_k",
    "stopSequences": "stop_sequences",
    "num_generations": "n",
}


def _family_of(body: Json) -> Family | None:
    """The family of a chunk, or of a whole response."""
    for family in FAMILIES:
        results = objects(body.get(family.results)) if family.results else []
        if results:
            # The chunks of legacy completions have `choices` with `text` too, and a `finish_reason`.
            if family.text in results[0] and (family.results != "choices" or _is_deepseek(body)):
                return family
        elif family.mark is None:
            if isinstance(body.get(family.text), str):
                return family
        elif family.mark in body and "is_finished" in body:
            return family
    return _COMMAND_R if "generation_id" in body and "text" in body else None


def _is_deepseek(body: Json) -> bool:
    choice = first_choice(body)
    return "stop_reason" in choice and "finish_reason" not in choice and "object" not in body


class BedrockTextAccumulator(Accumulator):
    """Sorts the fields of each chunk into those of a result and those of the response."""

    def __init__(self, state: MergeState) -> None:
        Accumulator.__init__(self, state)
        self._family: Family | None = None
        self._response = Record(state, _RESPONSE_RULES)
        self._results = Keyed(state, rule.records(_RESULT_RULES), "results")
        self._finish_of_all: Any = None

    def add(self, event: Json) -> bool:
        family = self._family = self._family or _family_of(event)
        if family is None or not any(key in event for key in (*family, INVOCATION_METRICS) if key):
            return False
        fields = dict(event)
        if family.results and family.results in fields:
            for index, result in indexed(fields.pop(family.results) or []):
                self._results.at(index).merge(result)
        elif family.results:
            result = {key: fields.pop(key, None) for key in (family.text, family.finish_reason)}
            result["tokenCount"] = count(fields.pop("totalOutputTextTokenCount", None))
            # Cohere's last chunk has no index, and finishes all the results.
            if fields.get("index") is None and not result[family.text] and len(self._results.entries) > 1:
                self._finish_of_all = plain(result[family.finish_reason]) or self._finish_of_all
            else:
                self._results.at(fields.get("index")).merge(result)
        self._response.merge(fields)
        if failure := failure_in(event.get(family.finish_reason)):
            self.state.fail(failure, is_detailed=False)
        return True

    def is_complete(self) -> bool:
        fields = self._response.fields
        # A prompt that a guardrail has blocked gets no other mark.
        if INVOCATION_METRICS in fields or fields.get("amazon-bedrock-guardrailAction") == "INTERVENED":
            return True
        if self._finish_of_all:
            return True
        results = list(self._results.entries.values()) or [self._response]
        return self._family is not None and all(self._family.finish_reason in each.fields for each in results)

    def result(self, assembly: Assembly) -> Json:
        response = self._response.as_dict(assembly, True)
        if self._family is not None and self._family.results:
            results = response[self._family.results] = self._results.value(assembly)
            for result in results if self._finish_of_all else ():
                result.setdefault(self._family.finish_reason, assembly.copy(self._finish_of_all))
        return response

    def is_followed_by(self, event: Json) -> bool:
        return INVOCATION_METRICS in self._response.fields and _family_of(event) is not None


class BedrockText(Protocol):
    name = "bedrock_text"
    operation = "text_completion"
    accumulator = BedrockTextAccumulator
    input_keys = (
        *("prompt", "inputText", "message", "chat_history", "preamble", "documents", "tool_results"),
        # Embedding, reranking and image models are recorded under this protocol too.
        *("inputs", "texts", "query", "text_prompts", "negative_prompt", "textToImageParams", "body"),
    )
    output_keys = (
        *("results", "generation", "completion", "text", "generations", "outputs", "choices"),
        *("prompt", "chat_history", "citations", "documents", "tool_calls", "amazon-bedrock-trace"),
        "output",  # A response in an unknown format may be recorded under this key.
    )
    finish_reasons = {
        **dict.fromkeys(("FINISH", "FINISHED", "COMPLETE", "STOP_CRITERIA_MET", "stop_sequence"), "stop"),
        **dict.fromkeys(("LENGTH", "MAX_TOKENS", "max_tokens"), "length"),
        **dict.fromkeys(("CONTENT_FILTERED", "ERROR_TOXIC"), "content_filter"),
        "ERROR": "error",
    }

    def claims(self, event: Json) -> bool:
        return _family_of(event) is not None

    def request_model(self, request: Json) -> str | None:
        return reading.text_or_none(request.get("modelId") or request.get("model"))

    def input_messages(self, request: Json) -> list[Json]:
        history = [
            ("assistant" if turn.get("role") == "CHATBOT" else "user", turn.get("message"))
            for turn in objects(request.get("chat_history"))
        ]
        prompt = (
            next(filter(None, map(request.get, ("prompt", "inputText", "message", "inputs", "texts", "query"))), None)
            or dig(request, "textToImageParams", "text")
            or [each.get("text") for each in objects(request.get("text_prompts"))]
        )
        turns = [*history, ("user", prompt)] if prompt else history
        return [{"role": role, "parts": reading.content_parts(text, {})} for role, text in turns]

    def system_parts(self, request: Json) -> list[Json]:
        return reading.content_parts(request.get("preamble"), {})

    def settings(self, request: Json) -> Json:
        return reading.read_settings(request.get("textGenerationConfig") or request, _SETTING_NAMES)

    def output_messages(self, response: Json) -> list[Json]:
        family = _family_of(response) or _COMMAND_R
        results = objects(response.get(family.results)) if family.results else [response]
        return [
            reading.answer(reading.content_parts(result[family.text], {}), result.get(family.finish_reason))
            for result in results
            if family.text in result
        ]

    def reported_usage(self, response: Json) -> Any:
        return response.get(INVOCATION_METRICS)

    def usage(self, response: Json) -> Json | None:
        """The body's own counts, or else those of Bedrock's metrics."""
        prompt = total(response.get("inputTextTokenCount"), response.get("prompt_token_count"))
        results = (result.get("tokenCount") for result in objects(response.get("results")))
        completion = total(response.get("generation_token_count"), *results)
        return token_counts(
            dig(response, INVOCATION_METRICS, "inputTokenCount") if prompt is None else prompt,
            dig(response, INVOCATION_METRICS, "outputTokenCount") if completion is None else completion,
        )
