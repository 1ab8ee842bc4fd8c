"""Spans and responses as people read them."""
