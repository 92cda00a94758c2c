import json
from pathlib import Path

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from pydantic import TypeAdapter
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance
from werkzeug import Request, Response

from bellpull.api.openapi import api_routes, document
from bellpull.local.service import KEY
from bellpull.schemas import release_replies, replies
from tests.resilience.depth import EVERY_CALL

FILE = Path(__file__).parents[2] / "docs" / "openapi.json"


def test_the_openapi_file_is_what_the_api_serves(bell):
    cure = "python -m bellpull.api.openapi > docs/openapi.json"
    assert json.loads(FILE.read_text("utf-8")) == bell.get("/openapi.json", key=None).json, cure


def test_replies_with_real_content_have_the_documented_shapes(bell):
    order = {"category": "order_shipped", "data": {"order_id": 1, "carrier": "UPS"}}
    bell.user(1, ["phone"], email="a@example.com")
    bell.post("/v1/topics/t/subscribers", {"user_ids": [1]})
    bell.put("/v1/suppressions/b@example.com")
    bell.send(**order, topic="t")
    bell.put("/v1/tenants/acme", {"name": "Acme"})
    names = {"user_id": 1, "topic": "t", "tenant_id": "acme", "address": "b@example.com"}
    names["notification_id"] = bell.send(**order, user_id=1)
    names["release_id"] = "rel_1"
    bell.settle()
    for route in api_routes():
        if route.method == "GET" and route.reply:
            query = "?email=a@example.com" if route.path == "/v1/users" else ""
            reply = bell.get(route.path.format(**names) + query).json
            TypeAdapter((vars(replies) | vars(release_replies))[route.reply]).validate_python(reply)
    preview = bell.post("/v1/notifications/preview", order | {"user_id": 1}).json
    TypeAdapter(replies.Preview).validate_python(preview)


def test_schemathesis_finds_no_server_error_and_no_undocumented_reply(bell):
    @Request.application
    def app(request):
        reply = bell.request(
            request.method, request.full_path, headers=request.headers, key=None, body=request.data
        )
        return Response(reply.body, reply.status, reply.headers)

    schema = schemathesis.openapi.from_dict(json.loads(json.dumps(document())))
    schema.app = app
    statuses = set()
    for operation in schema.exclude(path="/v1/webhooks/sns").get_all_operations():

        @settings(
            max_examples=20 if EVERY_CALL else 4,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.ok().as_strategy())
        def check(case):
            response = case.call(app=app, headers={"Authorization": f"Bearer {KEY}"})
            statuses.add(response.status_code)
            case.validate_response(response, checks=[not_a_server_error, response_schema_conformance])

        check()
    assert {200, 204, 404, 422} <= statuses
