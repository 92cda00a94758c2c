"""The whole service in one process, with the real handlers and nothing that leaves the machine."""
