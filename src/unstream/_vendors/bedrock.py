"""boto3 and aiobotocore: every call to any AWS service passes through `_make_api_call(operation, params)`.

Nothing here asks the client for its credentials, because that may refresh them over the network.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .._plain import Json, dig
from .._protocols.reading import without
from .._tracing.adapter import Adapter, Invocation
from .._tracing.recording import Recording
from .._tracing.request import Request
from .._tracing.secrets import public_url
from .base import Hook, Vendor, text_values
from .bedrock_invoke import InvokedResponse, invoked_request
from .bedrock_taps import tap_body, tap_events
from .carrier import unload

_SERVICE = "bedrock-runtime"
#: Each operation that calls a model, and whether it streams.
_OPERATIONS = {"Converse": False, "ConverseStream": True, "InvokeModel": False, "InvokeModelWithResponseStream": True}
_CLIENT_CLASSES = {"botocore.client": "BaseClient", "aiobotocore.client": "AioBaseClient"}


class Bedrock(Vendor):
    """The clients of other AWS services are accepted too, and left as they are."""

    name = "bedrock"
    package = "botocore"

    def hook_client(self, client: Any, hook: Hook) -> None:
        if _is_bedrock(client):
            hook(client, "_make_api_call", _CallAdapter())

    def modules(self) -> Iterable[str]:
        return _CLIENT_CLASSES

    def hook_module(self, module: Any, hook: Hook) -> None:
        hook(getattr(module, _CLIENT_CLASSES[module.__name__]), "_make_api_call", _CallAdapter())

    def owns(self, client: Any) -> bool:
        return super().owns(client) and hasattr(client, "_make_api_call")


def _is_bedrock(client: Any) -> bool:
    return bool(client.meta.service_model.service_name == _SERVICE)


class _CallAdapter(Adapter):
    """Reads the calls of `_make_api_call`."""

    def describe(self, call: Invocation) -> Request | None:
        operation = _operation_of(call)
        if operation not in _OPERATIONS or not _is_bedrock(call.target):
            return None
        params = call.args[1] if len(call.args) > 1 else call.kwargs["api_params"]
        backend_arguments = unload(params)
        protocol, body = "converse", params
        if operation.startswith("InvokeModel"):
            protocol, body = invoked_request(params, is_masked=bool(call.options().masks))
        settings = call.target.meta
        request = Request(
            Bedrock.name,
            protocol,
            body,
            streamed=_OPERATIONS[operation],
            base_url=public_url(settings.endpoint_url),
            platform="bedrock",
            deployment=text_values(aws_region=settings.region_name),
            backend_arguments=backend_arguments,
            may_be_relayed=True,
        )
        request.secrets.add_url(settings.endpoint_url)
        return request

    def attach(self, call: Invocation, recording: Recording, result: Any) -> Any:
        headers, operation = _see_metadata(recording, result), _operation_of(call)
        if operation == "Converse":
            recording.replied(without(result, "ResponseMetadata"))
        elif operation == "ConverseStream":
            tap_events(recording, result["stream"], recording.see)
        else:
            response = InvokedResponse(recording, headers, is_masked=bool(call.options().masks))
            if recording.span.streamed:
                tap_events(recording, result["body"], response.see_event)
            else:
                tap_body(recording, result["body"], headers.get("content-length"), response.see_body)
        return result

    def failed(self, call: Invocation, recording: Recording, error: BaseException) -> None:
        _see_metadata(recording, getattr(error, "response", None))


def _operation_of(call: Invocation) -> Any:
    return call.args[0] if call.args else call.kwargs.get("operation_name")


def _see_metadata(recording: Recording, response: Any) -> Json:
    """Learn from botocore's record of the HTTP response, which is not recorded itself. Returns the headers."""
    metadata = dig(response, "ResponseMetadata") or {}
    recording.span.request_id = metadata.get("RequestId") or None
    if retries := metadata.get("RetryAttempts"):
        recording.note(f"the SDK made {retries + 1} attempts, and the span's times include them all")
    return metadata.get("HTTPHeaders") or {}
