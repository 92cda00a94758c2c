import json
from io import StringIO

from bellpull.telemetry import Telemetry


def test_a_log_line_has_only_what_the_call_gave(monkeypatch):
    monkeypatch.setenv("_X_AMZN_TRACE_ID", "Root=1-00000000-000000000000000000000000")  # as on Lambda
    telemetry = Telemetry("short-lines", stream := StringIO())
    telemetry.log.warning("100% held up", ids=["a", "b"], code=None)
    assert json.loads(stream.getvalue()) == {"level": "WARNING", "message": "100% held up", "ids": ["a", "b"]}
