"""What an application can control about its traces. Each control is applied once, above the sinks."""
