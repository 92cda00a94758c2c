"""A pytest plugin that notes each kind of AWS call and metric that the real functions make in the suite.

`make test` names a folder in BELLPULL_RECORDING. Afterwards tests/stack compares the notes with the stack.
"""

import json
import os
from pathlib import Path

import pytest

from bellpull.local.aws import partiql

VARIABLE = "BELLPULL_RECORDING"
_NAMING = ("TableName", "IndexName", "QueueUrl", "SecretId", "ConfigurationSetName", "Bucket")


def _call_notes(call):
    if call.operation == "TransactWriteItems":  # IAM checks each of its writes as if it stood alone
        for action, request in (write for each in call.params["TransactItems"] for write in each.items()):
            yield ["call", call.function, call.service, f"{action}Item", {"TableName": request["TableName"]}]
        return
    if call.operation == "BatchExecuteStatement":  # and so it does each statement
        for each in map(partiql.parse, call.params["Statements"]):
            action = "PartiQLInsert" if each.is_insert else "PartiQLUpdate"
            yield ["call", call.function, call.service, action, {"TableName": each.table}]
        return
    named = {name: call.params[name] for name in _NAMING if name in call.params}
    if "Raw" in call.params.get("Content", ()):
        named["Raw"] = True
    if "VersionId" in call.params:
        named["Version"] = True
    if "TargetArn" in call.params:
        named["Platform"] = call.params["TargetArn"].split("/")[1]
    for each in [{"TableName": table} for table in call.params.get("RequestItems", ())] or [named]:
        yield ["call", call.function, call.service, call.operation, each]


def _metric_notes(line):
    for directive in line.get("_aws", {}).get("CloudWatchMetrics", ()):
        for metric in directive["Metrics"]:
            for names in directive["Dimensions"]:
                yield ["metric", directive["Namespace"], metric["Name"], {name: line[name] for name in names}]


@pytest.fixture(autouse=True, scope="session")
def recording():
    from bellpull.local.service import LocalService

    notes = set()
    start = LocalService.__init__

    def start_recorded(service, folder, url, log, **options):
        def note(function, made):
            if function not in service.functions.stand_ins:
                notes.update(map(json.dumps, made))

        def logged(line):
            if "_aws" in line:
                note(line["function"], _metric_notes(line))
            log(line)

        start(service, folder, url, logged, **options)
        service.calls.before.append(lambda call: call.is_to_aws and note(call.function, _call_notes(call)))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LocalService, "__init__", start_recorded)
        yield
    folder = Path(os.environ[VARIABLE])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{os.getpid()}.jsonl").write_text("\n".join(sorted(notes)))


def recorded(kind):
    if VARIABLE not in os.environ:
        pytest.skip("needs the recording that `make test` makes of the other tests")
    files = Path(os.environ[VARIABLE]).glob("*.jsonl")
    notes = map(json.loads, sorted({line for file in files for line in file.read_text().splitlines()}))
    found = [note[1:] for note in notes if note[0] == kind]
    assert found, f"No {kind} was recorded."
    return found
