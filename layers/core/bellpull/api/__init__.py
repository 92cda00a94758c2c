"""The HTTP API and the recipients' pages."""
