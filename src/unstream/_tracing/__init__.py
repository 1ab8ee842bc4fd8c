"""One call, from its request to exactly one span. Nothing here knows a vendor or a backend."""
