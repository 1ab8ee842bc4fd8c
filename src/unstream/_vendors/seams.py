"""Every name inside an SDK that the hooks rest on.

| Package            | Oldest tested | Newest tested |
|--------------------|---------------|---------------|
| openai             | 2.0.0         | 3.77.0        |
| groq               | 0.30.0        | 1.7.0         |
| cerebras-cloud-sdk | 1.50.1        | 2.0.0         |
| anthropic          | 0.70.0        | 2.25.0        |
| mistralai          | 1.12.4        | 3.14.0        |
| litellm            | 1.80.0        | 1.115.1       |
"""

# openai, groq, cerebras and anthropic share one generated client.
CLIENT_MODULE = "_base_client"
CLIENT_CLASSES = ("SyncAPIClient", "AsyncAPIClient")
REQUEST = "request"  # called as request(cast_to, options, stream=, stream_cls=)
OPTIONS = ("method", "url", "headers", "json_data", "extra_json", "post_parser")
COPIES = ("copy", "with_options")
STREAM_ITERATOR = "_iterator"
RAW_RESPONSE_OPTIONS = "_options"
RAW_RESPONSE_HEADER = "X-Stainless-Raw-Response"

# anthropic: its own OpenTelemetry tracer, and the settings that name its provider.
OWN_TRACER = "_tracer"
OWN_TRACER_SETTINGS = "_open_telemetry"

# mistralai: the package of the resources in 2.x and later, and in 1.x.
MISTRAL_PACKAGES = ("mistralai.client", "mistralai")
MISTRAL_ITERATOR = "generator"

# litellm: what its stream knows of the provider's own chunks.
LITELLM_INNER = "completion_stream"
LITELLM_CHUNKS = "chunks"
LITELLM_FINISHED = "sent_last_chunk"
LITELLM_FINISH_REASONS = ("received_finish_reason", "intermittent_finish_reason")
LITELLM_HIDDEN = "_last_returned_hidden_params"
LITELLM_ROUTER_GENERATORS = ("_sync_generator", "_async_generator")
LITELLM_ROUTER_INNER = "model_response"
