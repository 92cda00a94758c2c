"""A tenant's record, what templates see of it, and preferences and tokens that are limited to it."""

from urllib.parse import quote

from tests.support.plain import note, outcomes, person, plain, texts

ACME = "/v1/tenants/acme"
PREFERENCES = "/v1/users/1/preferences"
EMAIL_OFF = {"channels": {"email": False}}
BRANDED = """
[email]
subject = "{{ tenant.id }}/{{ tenant.name }}/{{ tenant.attributes.plan | default('free') }}: {{ text }}"
html = "<p>{{ tenant.name }}</p>"
[digest.email]
subject = "{{ count }} in {{ tenant.name }}"
html = "<p>{{ count }}</p>"
"""


def test_a_patch_merges_a_put_replaces_and_a_reply_can_be_put_back(bell):
    assert bell.get(ACME).json["code"] == "unknown_tenant"
    email = {"from_name": "Acme", "reply_to": "help@example.com"}
    bell.put(ACME, {"name": "Acme", "attributes": {"a": 1, "b": 2}, "email": email, "preferences": EMAIL_OFF})
    patched = bell.patch(ACME, {"attributes": {"a": None, "c": 3}, "email": {"from_name": None}}).json
    assert patched == {
        "id": "acme",
        "name": "Acme",
        "attributes": {"b": 2, "c": 3},
        "email": email | {"from_name": None},
        "preferences": EMAIL_OFF | {"categories": {}},
    }
    assert bell.put(ACME, patched).json == bell.get(ACME).json == patched
    assert bell.put(ACME, {}).json["preferences"]["channels"] == bell.get(ACME).json["attributes"] == {}
    assert [bell.delete(ACME).status, bell.delete(ACME).status, bell.get(ACME).status] == [204, 204, 404]


def test_bad_settings_are_refused_by_name_and_lose_nothing(bell):
    kept = bell.put(ACME, {"name": "Acme", "attributes": {"a": "x" * 10_000}}).json
    for field, body in [
        ("attributes", {"name": "Other", "attributes": {"b": "x" * 10_000}}),
        ("name", {"name": "a\r\nBcc: x@example.com"}),
        ("email.from_name", {"email": {"from_name": "a\nb"}}),
        ("email.from", {"email": {"from": "ceo@example.com"}}),
        ("email.reply_to", {"email": {"reply_to": "a@example.com, b@example.com"}}),
        ("categories", {"preferences": {"categories": {"nope": {"email": {"enabled": False}}}}}),
        ("id", {"id": "beta"}),
    ]:
        reply = bell.patch(ACME, body)
        assert (reply.status, reply.json["detail"].partition(":")[0]) == (422, field)
    assert bell.get(ACME).json == kept


def test_the_list_pages_through_any_ids_in_order(bell):
    ids = [" a", ",a", "1", "a,b", "a,c", "é", "🙂"]
    for each in reversed(ids):
        bell.put(f"/v1/tenants/{quote(each)}", {})
    assert [each["id"] for each in bell.listed("/v1/tenants?limit=1")] == ids


def test_templates_see_the_tenant_as_text_or_else_the_datas(start):
    bell = plain(start, "email", template=BRANDED)
    person(bell)
    bell.put(ACME, {"name": "<b>{{ 1 }}</b>", "attributes": {"plan": "pro"}})
    data = {"text": "hi", "tenant": {"id": "d", "name": "Data"}}
    for tenant in ("acme", "never-made", None):
        note(bell, data=data, tenant=tenant)
        bell.settle()
    assert texts(bell) == ["acme/<b>{{ 1 }}</b>/pro: hi", "never-made//free: hi", "d/Data/free: hi"]
    assert "<p>&lt;b&gt;{{ 1 }}&lt;/b&gt;</p>" in bell.outbox()[0]["html"]
    refused = bell.post("/v1/notifications", {"user_id": 1, "category": "note", "data": {"text": "hi"}})
    assert (refused.json["code"], "names a `tenant`" in refused.json["detail"]) == ("missing_variable", True)


def test_another_functions_change_reaches_a_digest_within_a_minute(start):
    bell = plain(start, "email", 'digest = "59s"', template=BRANDED)
    person(bell)
    bell.put(ACME, {"name": "Old"})
    (old,) = (each for each in bell.scan("state") if each["pk"]["S"].startswith("tenant#"))
    for _ in range(2):
        note(bell, tenant="acme")
    bell.settle()
    bell.wiring.store._state.put(old | {"doc": {"S": '{"id":"acme","name":"New"}'}})
    bell.advance(60)
    assert texts(bell) == ["2 in New"]


def test_choices_in_a_tenant_are_apart_from_general_ones(start):
    bell = plain(start, "email")
    person(bell, time_zone="Europe/Paris")
    in_acme = bell.put(PREFERENCES + "?tenant=acme", EMAIL_OFF).json
    assert (in_acme["channels"], in_acme["time_zone"]) == ({"email": False}, None)
    assert bell.put(PREFERENCES, {}).json["channels"] == {}
    assert bell.put(PREFERENCES + "?tenant=acme", in_acme).json == in_acme
    sent = [note(bell, tenant=each) for each in ("acme", "beta", None)]
    bell.settle()
    assert [outcomes(bell, each)["email"] for each in sent] == [
        "suppressed/opted_out",
        "delivered",
        "delivered",
    ]
    logs = [bell.get(f"/v1/users/1/deliveries{each}").json["items"] for each in ("?tenant=beta", "")]
    assert [[each["tenant"] for each in log] for log in logs] == [["beta"], [None, "beta", "acme"]]
    for query, body in [
        ("?tenant=acme", {"locale": "fr"}),
        ("?tenant=", EMAIL_OFF),
        ("?tennant=acme", EMAIL_OFF),
    ]:
        assert bell.patch(PREFERENCES + query, body).status == 422
    assert bell.get(PREFERENCES).json["channels"] == {}


def test_a_tenants_token_reaches_only_its_tenant(start):
    bell = plain(start, "push")
    person(bell, preferences={"digest_time": "07:00"})
    token = bell.post("/v1/users/1/token", {"tenant": "acme"}).json["token"]
    assert bell.patch(PREFERENCES, EMAIL_OFF, key=token).json["digest_time"] is None
    stored = [
        bell.get(PREFERENCES + query).json["channels"] for query in ("?tenant=acme", "?tenant=beta", "")
    ]
    assert stored == [{"email": False}, {}, {}]
    assert bell.get(PREFERENCES + "/effective?tenant=acme", key=token).status == 200
    for method, path, body in [
        ("PATCH", PREFERENCES, {"time_zone": "UTC"}),
        ("PUT", PREFERENCES + "?tenant=beta", {}),
        ("GET", PREFERENCES + "/effective?tenant=beta", None),
        ("GET", "/v1/users/2/preferences", None),
        ("GET", ACME, None),
        ("PUT", ACME + "/users/1", None),
    ]:
        assert bell.request(method, path, body, key=token).status == 403
    sent = [note(bell, tenant=each) for each in ("acme", "beta", None)]
    bell.settle()
    opens = [bell.post(f"/v1/notifications/{each}/opened", {"channel": "push"}, key=token) for each in sent]
    assert [each.status for each in opens] == [200, 404, 404]
