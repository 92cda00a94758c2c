"""No token, link, digest, cap, collapse key, mute or cancel crosses between tenants, or to "no tenant"."""

from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

from bellpull.domain.timing.clock import rfc3339
from tests.resilience.depth import EVERY_CALL
from tests.support.links import force, linked, mail_links, post, would_get
from tests.support.plain import note, person, profile

TENANTS = ("acme", "beta", None)
CATEGORIES = """
[categories.capped]
kind = "social"
template = "note"
channels = ["push"]
cap = { limit = 1, per = "60s", over = "digest" }
[categories.digested]
kind = "social"
template = "note"
channels = ["push"]
digest = "60s"
"""


def seeded(examples):
    """Does not shrink a failure, which would take minutes."""
    return settings(
        max_examples=examples,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.explicit, Phase.generate],
    )


class Member:
    """One person in one tenant, or in none. Every tenant uses the same keys, and marks its own texts."""

    def __init__(self, bell, user, tenant):
        self.bell, self.user, self.tenant = bell, user, tenant
        self.path, self.query = f"/v1/users/{user}", f"?tenant={tenant}" if tenant else ""
        self.mark, self.key = f"of-{tenant}", f"project:{user}"
        self.foreign_marks = [f"of-{each}" for each in TENANTS if each != tenant]
        self.token = bell.post(f"{self.path}/token", {"tenant": tenant}).json["token"]
        self.unsubscribe_link, self.page = mail_links(bell, tenant, user_id=user)
        for key in (self.mark, "shared"):
            bell.put(f"{self.path}/mutes/{key}{self.query}")

    def _send(self, **body):
        note(self.bell, self.mark, user_id=self.user, tenant=self.tenant, **body)

    def send(self):
        self._send(channels=["email", "inbox"], about=[self.key])

    def send_capped(self):
        self._send(category="capped")

    def send_digested(self):
        self._send(category="digested")

    def send_later(self):
        self._send(channels=["email"], about=[self.key], send_at=rfc3339(self.bell.now + 30))

    def send_collapsing(self):
        self._send(channels=["email"], collapse_key="same", send_at=rfc3339(self.bell.now + 30))

    def mute(self):
        assert self.bell.put(f"{self.path}/mutes/{self.key}", key=self.token).status in (200, 401)

    def cancel(self):
        assert (
            self.bell.post("/v1/notifications/cancel", {"about": self.key, "tenant": self.tenant}).status
            < 300
        )

    def use_page(self):
        shown = self.bell.get(self.page, key=None).text
        assert not [mark for mark in self.foreign_marks if mark in shown]
        post(self.bell, self.page, unmute="shared")
        if self.tenant:
            force(self.bell, self.page, {"channel:push": False, "on:note:inbox": False})

    def unsubscribe(self):
        post(self.bell, self.unsubscribe_link)

    def use_token(self):
        """Asks for its own tenant's data, and for every other's."""
        for query in ("", "?tenant=acme", "?tenant=beta"):
            for part in ("inbox", "mutes"):
                shown = self.bell.get(f"{self.path}/{part}{query}", key=self.token).text
                assert not [mark for mark in self.foreign_marks if mark in shown]
            self.bell.post(f"{self.path}/inbox/read-all{query}", key=self.token)
            self.bell.delete(f"{self.path}/mutes/shared{query}", key=self.token)
            self.bell.patch(f"{self.path}/preferences{query}", {"channels": {"email": False}}, key=self.token)

    def leave(self):
        self.bell.delete(f"/v1/tenants/{self.tenant}/users/{self.user}")

    def state(self):
        def items(part):
            return self.bell.get(f"{self.path}/{part}", key=self.token).json["items"]

        rows = self.bell.get(f"{self.path}/deliveries?limit=100").json["items"]
        return {
            "deliveries": sorted(
                str([each[name] for name in ("category", "channel", "status", "reason")])
                for each in rows
                if each["tenant"] == self.tenant
            ),
            "pushes": sorted(
                each["body"]
                for each in self.bell.get(f"/_dev/outbox?to=token-{self.user}").json["items"]
                if self.mark in each["body"]
            ),
            "inbox": [each["read"] for each in items("inbox") if each["body"] == self.mark],
            "mutes": sorted(each["key"].replace(self.key, "key") for each in items("mutes")),
            "preferences": items("preferences/effective"),
            "link": self.bell.get(self.page, key=None).status,
        }


SENDS = [Member.send, Member.send_capped, Member.send_digested, Member.send_later, Member.send_collapsing]
ANYWHERE = [*SENDS, Member.mute, Member.cancel, Member.use_page]
# A general token or unsubscribe is meant to reach every tenant, and nobody can leave "no tenant".
IN_TENANT = [*ANYWHERE, Member.unsubscribe, Member.use_token, Member.leave]


@pytest.mark.parametrize("watched", TENANTS if EVERY_CALL else ["acme"])
def test_nothing_done_in_other_tenants_changes_what_a_person_gets_in_this_one(start, watched):
    bell, users = linked(start, CATEGORIES, "email inbox"), count(1)
    own = [(watched, step) for step in SENDS]
    others = [
        (each, step) for each in TENANTS if each != watched for step in (IN_TENANT if each else ANYWHERE)
    ]

    first = [(each, Member.send_capped) for each in TENANTS if each != watched]  # would fill a shared cap

    # Hypothesis tries the order as written first, which alone is the short form.
    @seeded(12 if EVERY_CALL else 1)
    @given(st.permutations(first + own + others + own[:3]))
    def check(steps):
        user, alone = person(bell, next(users)), Member(bell, person(bell, next(users)), watched)
        members = {tenant: Member(bell, user, tenant) for tenant in TENANTS}
        for tenant, step in steps:
            step(members[tenant])
            if tenant == watched:
                step(alone)
            bell.settle()
        bell.advance(200)
        expected = alone.state()
        assert expected["pushes"] and expected["inbox"] and expected["mutes"]
        assert members[watched].state() == expected

    check()


LINK_STEPS = st.tuples(
    st.sampled_from(["acme", "beta"]),
    st.sampled_from(["one click", "everywhere", "undo", "page off", "page on"]),
)
IN_TURN = ["everywhere", "one click", "undo", "page on", "page off", "everywhere", "page on", "undo"]


@pytest.mark.parametrize(("category", "has_account"), [("note", True), ("offers", True), ("offers", False)])
def test_beyond_its_tenant_a_link_only_switches_off_and_undoes_its_own(start, category, has_account):
    bell, users = linked(start), count(1)

    @seeded(40 if EVERY_CALL else 2)
    @example(
        None,
        list(zip(["acme", "beta", "beta", "beta", "beta", "beta", "acme", "beta"], IN_TURN, strict=True)),
    )
    @given(st.sampled_from([None, True, False]), st.lists(LINK_STEPS, max_size=8))
    def check(general, steps):
        number = next(users)
        who = (
            {"user_id": person(bell, number)} if has_account else {"to": {"email": profile(number)["email"]}}
        )
        links = {tenant: mail_links(bell, tenant, category, **who) for tenant in ("acme", "beta")}
        if has_account:
            bell.put(
                f"/v1/users/{number}/preferences", {"categories": {category: {"email": {"enabled": general}}}}
            )
        was_on = not (has_account and general is False)
        standing = set()  # the tenants through whose links it is off everywhere
        for tenant, step in steps:
            link, page = links[tenant]
            if not step.startswith("page"):
                post(bell, link, **({} if step == "one click" else {step: 1}))
            elif page:
                force(bell, page, {f"on:{category}:email": step == "page on"})
            else:
                continue
            # The page has no switch for what only another tenant's links have switched off.
            has_switch = tenant in standing or not standing
            if step in ("undo", "page on"):
                standing.discard(tenant)
            elif step == "everywhere" or (category == "offers" and (step == "one click" or has_switch)):
                standing.add(tenant)
            assert would_get(bell, ("third", None), category, **who) == [was_on and not standing] * 2
            assert not standing or would_get(bell, links, category, **who) == [False, False]

    check()
