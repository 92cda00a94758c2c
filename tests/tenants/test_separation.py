"""No digest, cap, collapse key, choice, token or leaving of one tenant affects another."""

from itertools import count

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bellpull.domain.ids import fingerprint
from bellpull.domain.notification import Notification
from tests.support.plain import note, person, plain

CATEGORIES = """
cap = { limit = 1, per = "30s", over = "digest" }
[categories.digested]
kind = "social"
template = "note"
channels = ["push"]
digest = "30s"
"""
TENANTS = (None, "a", "b")
STEP = st.tuples(
    st.sampled_from(TENANTS),
    st.sampled_from(["note", "note", "digested", "digested", "opt out", "leave"]),
    st.sampled_from([None, "key"]),
)


def test_what_a_person_gets_in_a_tenant_is_the_same_without_the_other_tenants(start):
    bell = plain(start, "push inbox", CATEGORIES)
    users = count(1)

    def take(user, number, tenant, action, key):
        if action in ("note", "digested"):
            note(bell, f"{tenant}-{number}", user_id=user, category=action, tenant=tenant, collapse_key=key)
        elif tenant and action == "leave":
            bell.delete(f"/v1/tenants/{tenant}/users/{user}")
        elif tenant:
            token = bell.post(f"/v1/users/{user}/token", {"tenant": tenant}).json["token"]
            bell.patch(f"/v1/users/{user}/preferences", {"channels": {"push": False}}, key=token)

    def seen(user, tenant):
        rows = bell.get(f"/v1/users/{user}/deliveries").json["items"]
        items = bell.get(f"/v1/users/{user}/inbox").json["items"]
        return (
            sorted(
                (each["channel"], each["status"], str(each["reason"]), str(each["content"]))
                for each in rows
                if each["tenant"] == tenant
            ),
            [each["body"] for each in items if each["body"].startswith(f"{tenant}-")],
        )

    @settings(max_examples=6, suppress_health_check=list(HealthCheck))
    @given(st.lists(STEP, min_size=7, max_size=7))
    def check(steps):
        in_all = person(bell, next(users))
        in_one = {tenant: person(bell, next(users)) for tenant in TENANTS}
        for number, step in enumerate(steps):
            for user in (in_all, in_one[step[0]]):
                take(user, number, *step)
            bell.settle()
        bell.advance(100)
        for tenant, user in in_one.items():
            assert seen(in_all, tenant) == seen(user, tenant)

    check()


def test_a_held_message_and_its_banner_are_replaced_only_within_their_tenant(start):
    bell = plain(start, "push")
    person(bell)
    for tenant in (*TENANTS, "a"):
        note(bell, str(tenant), tenant=tenant, collapse_key="key", send_at="2027-01-04T12:01:00Z")
    bell.advance(70)
    banners = {each["body"]: each["collapse_id"] for each in bell.outbox()}
    assert (len(bell.outbox()), len(set(banners.values())), banners["None"]) == (3, 3, "key")


def test_a_digest_with_no_tenant_has_the_group_that_the_last_release_gave_it():
    notification = Notification("id", 1, "note", "social", "note_v1", "normal", ("push",), 60)
    assert notification.digest_group("push", None) == fingerprint("note", "push", None, None, length=16)
