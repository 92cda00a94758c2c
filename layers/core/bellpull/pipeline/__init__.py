"""The way through: accept, route, fan out, hold, send, track."""
