"""The SDKs that can be traced."""

from .base import Vendor
from .litellm import LiteLLM
from .mistral import Mistral
from .stainless import Stainless

_CHAT = {"POST (.*/)?chat/completions": "chat", "POST (.*/)?completions": "completions"}
_RESPONSES = {"POST (.*/)?responses|GET (.*/)?responses/[^/]+": "responses"}
_ASSISTANTS = {"POST (.*/)?threads/([^/]+/)?runs(/[^/]+/submit_tool_outputs)?": "assistants"}
_EMBEDDINGS = {"POST (.*/)?embeddings": "embeddings"}

OPENAI = Stainless("openai", "openai", _CHAT | _RESPONSES | _ASSISTANTS | _EMBEDDINGS)
GROQ = Stainless("groq", "groq", _CHAT)
CEREBRAS = Stainless("cerebras", "cerebras.cloud.sdk", _CHAT)
ANTHROPIC = Stainless("anthropic", "anthropic", {"POST (.*/)?v1/messages": "anthropic"})
MISTRAL = Mistral()
LITELLM = LiteLLM()

VENDORS: tuple[Vendor, ...] = (OPENAI, GROQ, CEREBRAS, ANTHROPIC, MISTRAL, LITELLM)
