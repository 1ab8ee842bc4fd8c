"""The SDKs that can be traced."""

from .base import Vendor
from .bedrock import Bedrock
from .gemini import Gemini
from .litellm import LiteLLM
from .mistral import Mistral
from .ollama import Ollama
from .openai import OpenAI
from .stainless import CHAT_ROUTES, Stainless

OPENAI = OpenAI()
GROQ = Stainless("groq", "groq", CHAT_ROUTES | {"POST (.*/)?embeddings": "embeddings"})
CEREBRAS = Stainless("cerebras", "cerebras.cloud.sdk", CHAT_ROUTES)
ANTHROPIC = Stainless("anthropic", "anthropic", {"POST (.*/)?v1/messages": "anthropic"})
MISTRAL = Mistral()
LITELLM = LiteLLM()
GEMINI = Gemini()
BEDROCK = Bedrock()
OLLAMA = Ollama()

VENDORS: tuple[Vendor, ...] = (OPENAI, GROQ, CEREBRAS, ANTHROPIC, MISTRAL, LITELLM, GEMINI, BEDROCK, OLLAMA)
