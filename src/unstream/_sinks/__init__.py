"""The sinks that need no backend."""
