"""The SDKs that can be traced."""

from .base import Vendor
from .litellm import LiteLLM
from .mistral import Mistral
from .openai import OpenAI
from .stainless import CHAT_ROUTES, Stainless

OPENAI = OpenAI()
GROQ = Stainless("groq", "groq", CHAT_ROUTES)
CEREBRAS = Stainless("cerebras", "cerebras.cloud.sdk", CHAT_ROUTES)
ANTHROPIC = Stainless("anthropic", "anthropic", {"POST (.*/)?v1/messages": "anthropic"})
MISTRAL = Mistral()
LITELLM = LiteLLM()

VENDORS: tuple[Vendor, ...] = (OPENAI, GROQ, CEREBRAS, ANTHROPIC, MISTRAL, LITELLM)
