"""The merger. It knows no protocol: a protocol hands it fragments and a table of rules."""
