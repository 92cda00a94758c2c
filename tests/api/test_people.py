import itertools
import json
from urllib.parse import quote

import pytest

from bellpull.domain.timing.spans import DAY
from bellpull.local.invocation import Killed
from bellpull.schemas.people import DeviceRequest
from bellpull.usecases.users import people
from tests.support.starter import ORDER

PHONE = {"platform": "fcm", "push_token": "shared-phone"}
PREFERENCES = "/v1/users/1/preferences"


def tokens(bell, user):
    return [device["push_token"] for device in bell.get(f"/v1/users/{user}/devices").json["items"]]


def found(bell, query):
    return sorted(user["user_id"] for user in bell.get(f"/v1/users?{query}").json["items"])


def batch(bell, *users, **options):
    return bell.post("/v1/users/batch", {"users": list(users), **options}).json["items"]


def test_put_replaces_the_profile_and_leaves_preferences_and_devices(bell):
    assert bell.get("/v1/users/1").status == 404
    bell.user(1, ["t"], {"channels": {"sms": False}}, name="Ada", email="a@example.com", email_verified=False)
    user = bell.put("/v1/users/1", {"phone": "+1\u00a0202\u2011555\u20110123"}).json
    assert (user["name"], user["email"], user["email_verified"]) == (None, None, True)
    assert user["phone"] == "+12025550123"
    assert (tokens(bell, 1), bell.get(PREFERENCES).json["channels"]) == (["t"], {"sms": False})
    assert bell.put("/v1/users/1", user).json == bell.get("/v1/users/1").json == user
    assert bell.put("/v1/users/2", user).status == 422


def test_patch_merges_and_null_clears(bell):
    bell.user(1, name="Ada", locale="de_de", attributes={"plan": "pro", "team": 4})
    patch = {"name": None, "email": " A@Bücher.example", "attributes": {"team": None, "seats": 2}}
    user = bell.patch("/v1/users/1", patch).json
    assert (user["name"], user["locale"], user["email"]) == (None, "de-DE", "a@xn--bcher-kva.example")
    assert user["attributes"] == {"plan": "pro", "seats": 2}


def test_attributes_cannot_grow_past_their_limit_a_patch_at_a_time(bell):
    bell.user(1, attributes={"a": "x" * 10_000})
    assert "16 KB" in bell.patch("/v1/users/1", {"attributes": {"b": "x" * 10_000}}).json["detail"]
    assert list(bell.get("/v1/users/1").json["attributes"]) == ["a"]


@pytest.mark.parametrize(
    "name", ["a b", "50%", "%4x", "a+b@c.example", "Zoë 山田 🎉", 'a#b"c\\', "auth0|7", "batch"]
)
def test_odd_ids_and_topics_work_in_paths(bell, name):
    path, topic = (
        f"/v1/users/{quote(name, safe='')}",
        f"/v1/topics/{quote(f'repo/{name}', safe='')}/subscribers",
    )
    assert bell.put(path, {}).json["user_id"] == name
    bell.post(topic, {"user_ids": [name]})
    assert bell.get(topic).json["items"] == [{"user_id": name}]
    bell.send(**ORDER, topic=f"repo/{name}")
    bell.settle()
    assert bell.get(f"{path}/inbox/unread").json["count"] == 1
    assert bell.delete(f"{topic}/{quote(name, safe='')}").status == 204
    assert bell.get(topic).json["items"] == []


def test_preferences_merge_deeply_and_put_keeps_only_zone_and_locale(bell):
    follower = {"push": {"enabled": True, "digest": "daily"}, "email": {"enabled": False}}
    quiet = {"start": "22:00", "end": "8:00"}
    bell.user(1, preferences={"time_zone": "europe/berlin", "quiet_hours": quiet, "digest_time": "07:00"})
    bell.patch(PREFERENCES, {"categories": {"new_follower": follower}})
    patch = {"quiet_hours": {"start": "23:00"}, "categories": {"new_follower": {"push": {"digest": None}}}}
    merged = bell.patch(PREFERENCES, patch | {"digest_time": None}).json
    assert (merged["quiet_hours"], merged["digest_time"]) == ({"start": "23:00", "end": "08:00"}, None)
    assert merged["categories"] == {"new_follower": {"push": {"enabled": True}, "email": {"enabled": False}}}
    assert bell.put(PREFERENCES, merged).json == merged
    emptied = bell.put(PREFERENCES, {}).json
    assert {name: value for name, value in emptied.items() if value} == {"time_zone": "Europe/Berlin"}
    assert bell.get("/v1/users/1").json["time_zone"] == "Europe/Berlin"


def test_bad_preferences_name_the_field_and_an_example_and_create_nobody(bell):
    for body, field, example in [
        ({"time_zone": "CEST"}, "time_zone", "Europe/Berlin"),
        ({"time_zone": 2}, "time_zone", "Europe/Berlin"),
        ({"locale": "German!"}, "locale", "de-DE"),
        ({"digest_time": "24:00"}, "digest_time", "22:00"),
        ({"quiet_hours": {"start": "10pm", "end": "08:00"}}, "quiet_hours.start", "22:00"),
        ({"quiet_hours": {"start": "8:00", "end": "08:00"}}, "quiet_hours", "22:00"),
        ({"quiet_hours": {"start": "08:00"}}, "quiet_hours", "22:00"),
        ({"categories": {"comment": {"push": {"digest": "often"}}}}, "categories.comment.push.digest", "5m"),
        ({"categories": {"nope": {"push": {"enabled": False}}}}, "categories", "new_follower"),
        ({"channels": {"fax": False}}, "channels.fax", "email"),
        ({"channels": {"sms": "no"}}, "channels.sms", "boolean"),
    ]:
        problem = bell.put(PREFERENCES, body).json
        assert problem["status"] == 422
        assert problem["detail"].startswith(f"{field}: ")
        assert example in problem["detail"]
    assert bell.scan("people") == []


def test_an_opt_out_of_a_security_category_is_ignored_and_the_reply_says_so(bell):
    off = {"sms": {"enabled": False}}
    reply = bell.put(PREFERENCES, {"categories": {"login_code": off, "comment": off}}).json
    assert list(reply["categories"]) == ["comment"]
    assert "login_code" in reply["ignored"][0]


def test_a_token_registered_by_a_second_user_gets_only_their_messages(bell):
    bell.user("a", [PHONE]), bell.user("b", [PHONE])
    bell.send(**ORDER, user_id="a")
    theirs = bell.send(**ORDER, user_id="b")
    bell.settle()
    assert [push["notification_id"] for push in bell.outbox("push")] == [theirs]


def test_a_token_never_has_two_owners_wherever_a_rival_comes_between_or_a_call_dies(bell):
    def register(user, token):
        request = DeviceRequest(platform="fcm", push_token=token)
        people.write(bell.wiring, user, lambda person: people.add_device(person, request, bell.now))

    def holders(token):
        return [u for u in "abc" if any(d.token == token for d in bell.wiring.store.people.get(u).devices)]

    def interrupt(call):
        nonlocal remove
        if call.function == "api" and (step := next(steps)) in (rival_at, dies_at):
            if step == dies_at:
                raise Killed
            remove()
            register("c", token)
            remove = bell.before_call(interrupt)

    for rival_at, lives_on in itertools.product(range(1, 11), (1, 2, 3, 4, 99)):
        token, dies_at, steps = f"t{rival_at}-{lives_on}", rival_at + lives_on, itertools.count(1)
        register("a", token)
        remove = bell.before_call(interrupt)
        reply = bell.post("/v1/users/b/devices", {"platform": "fcm", "push_token": token})
        remove()
        assert len(holders(token)) in ((1,) if reply.status == 201 else (0, 1)), token
        register("a", token)
        assert holders(token) == ["a"], token
    assert bell.crashes


def test_the_longest_unseen_of_26_devices_gives_way(bell):
    bell.user(1, [*map(str, range(25)), "0", "new"])
    assert tokens(bell, 1)[:2] == ["new", "0"]
    assert (len(tokens(bell, 1)), "1" in tokens(bell, 1)) == (25, False)
    assert bell.wiring.store.people.owner_of("1") is None


def test_registering_a_disabled_or_lapsed_token_again_enables_it(bell):
    def disable(person):
        person.devices[0].disabled, person.devices[0].endpoint = True, "old"

    bell.user(1, [PHONE])
    bell.wiring.store.people.change("1", disable)
    assert bell.post("/v1/users/1/devices", PHONE).json["enabled"]
    assert bell.wiring.store.people.get("1").devices[0].endpoint is None
    bell.advance(270 * DAY)
    assert not bell.get("/v1/users/1/devices").json["items"][0]["enabled"]
    assert bell.post("/v1/users/1/devices", PHONE).json["enabled"]


def test_only_its_owner_can_remove_a_device(bell):
    device = bell.post("/v1/users/1/devices", PHONE).json["id"]
    bell.delete(f"/v1/users/2/devices/{device}")
    assert bell.delete("/v1/users/1/devices/shared-phone").status == 404
    assert tokens(bell, 1) == ["shared-phone"]
    assert [bell.delete(f"/v1/users/1/devices/{device}").status for _ in range(2)] == [204, 204]
    assert tokens(bell, 1) == []


def test_a_batch_merges_in_order_and_gives_each_rejection_its_reason(start):
    bell = start(threads=4)
    bell.user(3, name="Same")
    results = batch(
        bell,
        {"user_id": 1, "name": "First", "devices": [PHONE]},
        {"user_id": 2, "email": "nope"},
        {"user_id": "1", "name": "Last", "preferences": {"locale": "de"}},
        {"user_id": 3, "name": "Same"},
        {"user_id": 4, "name": "Kept out", "preferences": {"categories": {"nope": {"push": {}}}}},
        None,
    )
    assert [(each.get("user_id"), each["status"]) for each in results] == [
        *(("1", "created"), ("2", "rejected"), ("1", "updated"), ("3", "unchanged")),
        *(("4", "rejected"), (None, "rejected")),
    ]
    assert results[1]["error"]["detail"].startswith("email: ")
    assert (bell.get("/v1/users/1").json["name"], tokens(bell, 1)) == ("Last", ["shared-phone"])
    assert bell.get("/v1/users/4").status == 404
    assert "1,000" in bell.post("/v1/users/batch", {"users": [{"user_id": 1}] * 1001}).json["detail"]


def test_a_batch_that_gives_many_users_one_token_leaves_it_with_one(start):
    bell = start(threads=8)
    results = batch(bell, *({"user_id": user, "devices": [PHONE]} for user in range(12)))
    assert {each["status"] for each in results} == {"created"}
    assert sum(len(tokens(bell, user)) for user in range(12)) == 1


def test_an_import_can_keep_opt_outs_and_unverified_addresses(bell):
    off = {"channels": {"sms": False}, "categories": {"campaign": {"email": {"enabled": False}}}}
    bell.user(1, preferences=off, email="a@example.com", email_verified=False)
    for undo in (
        {"channels": {"sms": True}, "categories": {"campaign": {"email": {"enabled": True}}}},
        {"channels": None, "categories": None},
    ):
        entry = {"user_id": 1, "email": "A@example.com", "email_verified": True, "preferences": undo}
        assert batch(bell, entry, keep_opt_outs=True)[0]["status"] == "unchanged"
    assert batch(bell, entry)[0]["status"] == "updated"
    assert bell.get(PREFERENCES).json["categories"] == {}


def test_a_dry_run_stores_nothing(bell):
    before = bell.scan()
    results = batch(bell, {"user_id": 1, "email": "a@example.com", "devices": [PHONE]}, {}, dry_run=True)
    assert ([each["status"] for each in results], bell.scan()) == (["created", "rejected"], before)


def test_users_are_found_by_the_address_that_they_have_now(bell):
    bell.user(1, email="a+b@example.com", phone="+12025550123"), bell.user(2, email="A+B@example.com")
    assert found(bell, "email=A%2Bb@example.com") == found(bell, "email=a+b@example.com") == ["1", "2"]
    assert found(bell, "phone=+12025550123") == ["1"]
    bell.patch("/v1/users/1", {"email": "new@example.com"})
    bell.wiring.store.people.index_addresses([("1", "a+b@example.com")])  # as a call that died would leave it
    assert (found(bell, "email=a+b@example.com"), found(bell, "email=new@example.com")) == (["2"], ["1"])
    assert bell.get("/v1/users").status == 422


def test_an_erasure_leaves_no_pointer_or_claim(bell):
    bell.user("ada-7", [PHONE], email="old@example.com")
    bell.patch("/v1/users/ada-7", {"email": "new@example.com"})
    assert bell.delete("/v1/users/ada-7").status == 204
    assert "ada-7" not in json.dumps(bell.scan("state"), default=str)
    assert bell.get("/v1/users/ada-7").status == 404


def test_subscribers_are_paged_each_once(bell):
    path = "/v1/topics/t/subscribers"
    assert bell.post(path, {"user_ids": [*range(25), "3"]}).json["subscribed"] == 25
    assert sorted(int(each["user_id"]) for each in bell.listed(f"{path}?limit=10")) == list(range(25))
    assert "1,000" in bell.post(path, {"user_ids": list(range(1001))}).json["detail"]


def test_a_bad_cursor_or_limit_is_refused_on_every_list(bell):
    lists = ["broadcasts", "topics/t/subscribers", "users/1/inbox", "users/1/deliveries", "users/1/export"]
    for path, query in itertools.product(
        lists, ["cursor=%00x", "cursor=" + "9" * 3000, "limit=0", "limit=x"]
    ):
        problem = bell.get(f"/v1/{path}?{query}").json
        assert (problem["status"], problem["detail"].partition(":")[0]) == (422, query.partition("=")[0])


def test_a_suppression_is_kept_under_any_spelling_until_it_is_lifted(bell):
    path = "/v1/suppressions/ada@example.com"
    assert bell.get(path).status == 404
    bell.put("/v1/suppressions/Ada%40Example.com", {"reason": "asked by phone"})
    assert (bell.get(path).json["reason"], bell.get(path).json["kind"]) == ("asked by phone", "blocked")
    assert (bell.delete(path).status, bell.get(path).status) == (204, 404)
    assert bell.put(path).json["reason"] == "blocked"
    assert bell.put("/v1/suppressions/nonsense").status == 422


def test_a_list_of_suppressions_is_brought_in_entry_by_entry(bell):
    entries = ["+1 202 555 0123", {"address": "a@example.com", "reason": "bounced"}, "nonsense"]
    assert bell.post("/v1/suppressions/batch", {"suppressions": entries}).json["rejected"] == 1
    assert bell.get("/v1/suppressions/+12025550123").json["kind"] == "blocked"
    assert bell.get("/v1/suppressions/a@example.com").json["kind"] == "bounced"


def test_a_logout_does_not_undo_a_login_that_came_just_after_it(bell):
    bell.user(1, ["token-1"])
    (device,) = bell.get("/v1/users/1/devices").json["items"]
    again = DeviceRequest(platform="fcm", push_token="token-1")

    def log_in(call):
        if call.operation == "PutItem":
            stop()
            people.write(bell.wiring, "1", lambda person: people.add_device(person, again, bell.now))

    stop = bell.after_call(log_in)
    bell.delete(f"/v1/users/1/devices/{device['id']}")
    assert len(bell.get("/v1/users/1/devices").json["items"]) == 1
