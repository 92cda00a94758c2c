"""The shapes of the HTTP API. Import the module that you need: each model costs time at a cold start."""
