"""The sinks that need no backend, and what the sinks of the backends share."""
