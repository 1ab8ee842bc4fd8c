"""Importing this keeps every SDK's telemetry off, and its default endpoint on a closed loopback port."""

import os

_NOWHERE = "http://127.0.0.1:9"

os.environ.update(
    DO_NOT_TRACK="1",
    NO_PROXY="127.0.0.1",
    OPIK_SENTRY_ENABLE="false",
    OPIK_ANALYTICS_ENABLE="false",
    OPIK_ENABLE_LITELLM_MODELS_MONITORING="false",
    OPIK_CONSOLE_LOGGING_LEVEL="ERROR",
    OPIK_CONFIG_PATH=os.devnull,
    OPIK_URL_OVERRIDE=f"{_NOWHERE}/api",
    LANGFUSE_HOST=_NOWHERE,
    LANGFUSE_BASE_URL=_NOWHERE,
    LANGSMITH_TRACING="false",
    LITELLM_TELEMETRY="False",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
    LITELLM_LOCAL_BLOG_POSTS="True",
    LITELLM_LOCAL_POLICY_TEMPLATES="True",
    LITELLM_LOCAL_AUTOROUTER_PRESETS="True",
    OPENAI_BASE_URL=f"{_NOWHERE}/v1",
    GROQ_BASE_URL=_NOWHERE,
    CEREBRAS_BASE_URL=_NOWHERE,
    ANTHROPIC_BASE_URL=_NOWHERE,
    OTEL_EXPORTER_OTLP_ENDPOINT=_NOWHERE,
    # With these, no SDK looks for credentials in the user's files or at a cloud's metadata address.
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="made-up",
    AWS_SECRET_ACCESS_KEY="made-up",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_ENDPOINT_URL=_NOWHERE,
    NO_GCE_CHECK="true",
    GOOGLE_GEMINI_BASE_URL=_NOWHERE,
    GOOGLE_VERTEX_BASE_URL=_NOWHERE,
    OLLAMA_HOST=_NOWHERE,
)
