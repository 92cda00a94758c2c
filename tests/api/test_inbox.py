"""Archiving, marking unread, filters and tenants in the inbox."""

from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bellpull.domain.timing.spans import DAY
from bellpull.pipeline.route.router import route_accepted
from bellpull.store.dynamodb.table import key_of
from bellpull.store.inbox.items import StoredInboxItem
from bellpull.store.keys import inbox_item_id, inbox_marks, tenant_tag
from bellpull.usecases.inbox import leave_tenant
from tests.support.harness import aws_error
from tests.support.plain import crowd, inbox, note, outcomes, person, plain

INBOX = "/v1/users/1/inbox"


def arrive(bell, *texts, **body):
    for text in texts:
        note(bell, text, **body)
        bell.settle()
    return {item["body"]: item["id"] for item in inbox(bell)}


def act(bell, action, item, query="", **options):
    return bell.post(f"{INBOX}/{item}/{action}{query}", **options)


def listed(bell, query="", limit=50, **options):
    return [item["body"] for item in bell.listed(f"{INBOX}?limit={limit}&{query}", **options)]


def count(bell, query="", **options):
    return bell.get(f"{INBOX}/unread?{query}", **options).json["count"]


def fill(bell, size, tenant=None, category="note"):
    """Stores items directly, which is much quicker than sending them."""
    items = []
    for _ in range(size):
        stamp = bell.service.clock.stamp()
        name = f"ntf_{stamp:026x}"
        item_id = inbox_item_id(stamp, name, tenant_tag(tenant))
        items.append(StoredInboxItem(name, stamp, category, "Note", "old", tenant=tenant, id=item_id))
    bell.wiring.store.inbox.add_in_bulk([("1", item) for item in items], check=False)
    return [item.id for item in items]


@pytest.fixture
def bell(start):
    return plain(start, "inbox")


def test_an_archived_item_is_listed_and_counted_apart_and_comes_back_to_its_place(bell):
    item = arrive(bell, "a", "b", "c")
    for _ in range(2):
        assert act(bell, "archive", item["b"]).json.items() >= {"archived": True, "read": False}.items()
    assert (listed(bell), count(bell)) == (["c", "a"], 2)
    assert (listed(bell, "archived=true"), count(bell, "archived=true")) == (["b"], 1)
    assert not act(bell, "unarchive", item["b"]).json["archived"]
    assert listed(bell) == listed(bell, "unread=true") == ["c", "b", "a"]
    assert listed(bell, "archived=true") == []


def test_an_item_can_be_marked_unread_after_read_all_until_it_expires(bell):
    item = arrive(bell, "a", "b")
    bell.post(f"{INBOX}/read-all")
    bell.advance(DAY)
    item = arrive(bell, "c", "d")
    for name in "ba":
        assert act(bell, "unread", item[name]).json["read"] is False
    assert (listed(bell, "unread=true", limit=1), count(bell)) == (["d", "c", "b", "a"], 4)
    assert bell.post(f"{INBOX}/read-all", {"through": item["c"]}).json["count"] == 1
    act(bell, "unread", item["a"])
    bell.advance(89.5 * DAY)
    assert (listed(bell, "unread=true"), count(bell)) == (["d"], 1)


def test_a_tenants_token_reaches_no_other_item(bell):
    arrive(bell, "general")
    arrive(bell, "globex", tenant="globex")
    item = arrive(bell, "acme", tenant="acme")
    token = bell.post("/v1/users/1/token", {"tenant": "acme"}).json["token"]
    assert listed(bell, key=token) == listed(bell, "tenant=acme") == ["acme"]
    for other in (item["general"], item["globex"]):
        for action in ("read", "unread", "archive", "unarchive"):
            assert act(bell, action, other, key=token).status == 404
            assert act(bell, action, other, "?tenant=acme").status == 404
        assert bell.post(f"{INBOX}/read-all", {"through": other}, key=token).status == 404
    assert bell.get(f"{INBOX}?tenant=globex", key=token).status == 403
    bell.post(f"{INBOX}/read-all", key=token)
    assert (listed(bell, "unread=true"), count(bell), count(bell, key=token)) == (["globex", "general"], 2, 0)


@pytest.mark.parametrize(("read_in", "texted"), [("acme", False), ("globex", True)])
def test_a_fallback_counts_only_its_own_tenants_read_all_as_an_open(start, read_in, texted):
    bell = plain(start, "inbox", 'fallback = [{ channel = "sms", after = "20m" }]')
    person(bell)
    sent = note(bell, tenant="acme")
    note(bell, category="code", tenant="globex")
    bell.settle()
    bell.post(f"{INBOX}/read-all?tenant={read_in}")
    bell.advance(1500)
    assert (outcomes(bell, sent)["sms"] == "delivered") == texted


def test_leaving_hides_a_tenants_items_at_once_and_then_deletes_them(bell):
    act(bell, "archive", arrive(bell, "a", "b", tenant="acme")["a"])
    arrive(bell, "other", tenant="globex")
    leave_tenant(bell.wiring, "1", "acme", bell.service.clock.stamp())
    assert (listed(bell), count(bell), count(bell, "tenant=acme")) == (["other"], 1, 0)
    assert listed(bell, "archived=true") == listed(bell, "tenant=acme") == []
    arrive(bell, "later", tenant="acme")
    assert listed(bell) == ["later", "other"]
    assert len([each for each in bell.scan("inbox") if "doc" in each]) == 4  # each is in two lists


def test_a_filtered_count_says_when_it_stopped_and_the_list_goes_on(bell):
    arrive(bell, "oldest", category="code")
    assert bell.get(f"{INBOX}/unread?category=code").json == {"count": 1, "label": "1", "partial": False}
    fill(bell, 999)
    arrive(bell, "newest", category="code")
    assert bell.get(f"{INBOX}/unread?category=code").json == {"count": 1, "label": "1+", "partial": True}
    assert listed(bell, "category=code") == listed(bell, "category=code&unread=true") == ["newest", "oldest"]


@pytest.mark.parametrize("ending", ["read-all", "leaving"])
def test_the_general_count_is_right_before_a_tenants_items_are_tidied(bell, ending):
    arrive(bell, "general")
    fill(bell, 1001, "acme")
    if ending == "leaving":
        bell.delete("/v1/tenants/acme/users/1")
    else:
        bell.post(f"{INBOX}/read-all?tenant=acme")
    assert bell.get(f"{INBOX}/unread").json == {"count": 1, "label": "1"}


def test_a_read_all_by_release_0_1_0_passes_over_an_item_that_was_marked_unread(bell):
    item = arrive(bell, "a")
    bell.post(f"{INBOX}/read-all")
    act(bell, "unread", item["a"])
    arrive(bell, "b")
    # That release copies the highest value in the index to the watermark, whatever it is.
    values = [each["unread"] for each in bell.scan("inbox") if "unread" in each]
    highest = max(values, key=lambda value: float(value["N"]))
    bell.wiring.store.inbox._table.update(inbox_marks("1"), "SET stamp = :stamp", stamp=highest)
    arrive(bell, "c")
    assert (listed(bell, "unread=true"), count(bell)) == (["c", "a"], 2)


def test_single_sends_store_their_items_in_one_call_and_with_no_transaction(bell):
    for user in range(10):
        note(bell, user_id=user, tenant="acme")
    bell.aws_calls.clear()
    bell.settle()
    calls = [call.operation for call in bell.aws_calls if "bellpull-local-inbox" in str(call.params)]
    assert calls == ["BatchExecuteStatement"]


@pytest.mark.parametrize("lost", [0, 1])
def test_a_retry_makes_a_tenants_copy_like_the_other_if_only_one_was_stored(start, lost):
    bell = plain(start, "inbox", allow_errors=True)
    cut_short = []

    def store_one_copy_then_fail(call):
        if "bellpull-local-inbox" in str(call.params.get("Statements")) and not cut_short:
            cut_short.append(sorted(map(key_of, bell.scan("inbox")))[lost])
            bell.wiring.store.inbox._table.write(deletes=cut_short)
            raise aws_error("InternalServerError", 500)

    bell.after_call(store_one_copy_then_fail)
    note(bell, tenant="acme")
    bell.advance(600)
    general, in_tenant = (each | {"pk": None} for each in bell.scan("inbox"))
    assert cut_short and general == in_tenant
    assert count(bell) == count(bell, "tenant=acme") == 1


@pytest.mark.parametrize("audience", [{}, {"topic": "all"}])
def test_erasure_deletes_a_tenants_copy_whose_other_copy_was_never_stored(start, audience):
    bell = plain(start, "inbox", allow_errors=True)
    crowd(bell, 1)
    cut_short = []

    def store_only_the_tenants_copy(call):
        writes = call.operation in ("BatchWriteItem", "BatchExecuteStatement")
        if writes and "bellpull-local-inbox" in str(call.params) and not cut_short:
            cut_short.append(min(map(key_of, bell.scan("inbox"))))
            bell.wiring.store.inbox._table.write(deletes=cut_short)
            assert bell.put("/v1/users/1/mutes/post:1?tenant=acme", {}).status < 300  # so the retry stops
            raise aws_error("InternalServerError", 500)

    bell.after_call(store_only_the_tenants_copy)
    note(bell, tenant="acme", about=["post:1"], **audience)
    bell.advance(600)
    assert len(bell.scan("inbox")) == 1
    bell.delete("/v1/users/1")
    bell.settle()
    assert bell.scan("inbox") == []


def tenant_marks(bell):
    (marks,) = (each for each in bell.scan("inbox") if "doc" not in each)
    return {name for name in marks if name.startswith(("read_", "left_"))}


def test_a_tenants_marks_are_dropped_once_they_cannot_matter(bell):
    arrive(bell, "a", tenant="acme")
    bell.post(f"{INBOX}/read-all?tenant=acme")
    bell.delete("/v1/tenants/globex/users/1")
    bell.advance(89 * DAY)
    arrive(bell, "b", tenant="initech")
    bell.post(f"{INBOX}/read-all?tenant=initech")
    assert len(tenant_marks(bell)) == 3
    bell.advance(3 * DAY)
    bell.delete("/v1/tenants/hooli/users/1")
    bell.settle()
    assert tenant_marks(bell) == {f"read_{tenant_tag('initech')}", f"left_{tenant_tag('hooli')}"}
    bell.post(f"{INBOX}/read-all")
    assert (tenant_marks(bell), listed(bell), count(bell)) == ({f"left_{tenant_tag('hooli')}"}, ["b"], 0)


def test_a_read_all_in_too_many_tenants_is_refused_until_the_whole_inbox_is_read(bell, monkeypatch):
    monkeypatch.setattr("bellpull.store.inbox.marks.MOST_TENANTS", 2)
    replies = []
    for tenant in "abca":
        arrive(bell, tenant, tenant=tenant)
        replies.append(bell.post(f"{INBOX}/read-all?tenant={tenant}"))
    assert [each.status for each in replies] == [200, 200, 409, 200]
    assert "too_many_tenants" in replies[2].text and listed(bell, "unread=true") == ["c"]
    bell.settle()
    bell.post(f"{INBOX}/read-all")
    arrive(bell, "d", tenant="d")
    assert (bell.post(f"{INBOX}/read-all?tenant=d").status, count(bell)) == (200, 0)


def test_leaving_too_many_tenants_drops_the_oldest_marks_and_shows_none_of_their_items(bell, monkeypatch):
    monkeypatch.setattr("bellpull.store.inbox.marks.MOST_TENANTS", 2)
    fill(bell, 1, "a")
    bell.wiring.store.inbox.hide_tenant("1", "a", bell.service.clock.stamp())  # its job has not run
    for tenant in "bcd":
        bell.advance(2 * 3600)
        bell.delete(f"/v1/tenants/{tenant}/users/1")
    bell.settle()
    assert (tenant_marks(bell), listed(bell)) == ({f"left_{tenant_tag(each)}" for each in "cd"}, [])


def test_reads_cost_the_same_however_much_is_archived_or_in_other_tenants(bell):
    def cost(path):
        bell.aws_calls.clear()
        assert bell.get(path).status == 200
        calls = Counter(call.operation for call in bell.aws_calls)
        return calls, sum(call.reply.get("ScannedCount", 0) for call in bell.aws_calls)

    def costs():
        paths = (f"{INBOX}?limit=5&", f"{INBOX}?limit=5&unread=true&", f"{INBOX}/unread?")
        return [cost(path + query) for path in paths for query in ("", "tenant=acme")]

    arrive(bell, *"abcdef", tenant="acme")
    act(bell, "archive", arrive(bell, "first")["first"])
    before = costs()
    for item in arrive(bell, *"ghijklmn", tenant="acme").items():
        if item[0] > "f":
            act(bell, "archive", item[1])
    fill(bell, 30, "globex")
    bell.post(f"{INBOX}/read-all?tenant=globex")
    bell.settle()
    assert costs() == before
    assert before[-2][0] == before[-1][0] == {"BatchGetItem": 1, "Query": 1}


@pytest.mark.parametrize(
    "audience", [{}, {"topic": "all"}, {"tenant": "acme"}, {"topic": "all", "tenant": "acme"}]
)
def test_a_retried_job_does_not_bring_back_an_archived_item(start, audience):
    bell = plain(start, "inbox", allow_errors=True)
    crowd(bell, 1)
    archived = []

    def archive_then_fail(call):
        writes = call.operation in ("PutItem", "BatchWriteItem", "BatchExecuteStatement")
        if writes and "bellpull-local-deliveries" in str(call.params) and not archived:
            archived.append(act(bell, "archive", inbox(bell)[0]["id"]).status)
            raise aws_error("InternalServerError", 500)

    bell.before_call(archive_then_fail)
    note(bell, **audience)
    bell.advance(600)
    assert (archived, listed(bell), count(bell), listed(bell, "archived=true")) == ([200], [], 0, ["hi"])
    assert listed(bell, "tenant=acme") == []


def test_a_second_worker_does_not_bring_back_an_archived_item(bell):
    events, overtaken = [], []
    bell.stand_in("router", lambda event, context: events.append(event))
    note(bell)
    bell.settle()
    del bell.service.functions.stand_ins["router"]

    def overtake(call):
        if "bellpull-local-inbox" in str(call.params.get("Statements")) and not overtaken:
            overtaken.append(True)
            bell.service.clock.stop_at(bell.service.clock.moment() + 1_000_000)
            route_accepted(bell.wiring, [bell.wiring.store.notifications.get(sent_id(events[0]))])
            act(bell, "archive", inbox(bell)[0]["id"])

    bell.before_call(overtake)
    bell.invoke("router", events[0])
    assert (listed(bell), listed(bell, "archived=true")) == ([], ["hi"])


def sent_id(event):
    return event["Records"][0]["dynamodb"]["Keys"]["pk"]["S"]


@pytest.mark.parametrize("tenant", [{}, {"tenant": "acme"}])
def test_retraction_replacement_export_and_erasure_cover_the_archive(bell, tenant):
    wrong = note(bell, "wrong", **tenant)
    arrive(bell, "replaced", collapse_key="k", **tenant)
    for item in arrive(bell, "kept", **tenant).values():
        act(bell, "archive", item)
    bell.post(f"/v1/notifications/{wrong}/cancel", {"retract": True})
    arrive(bell, "newer", "newest", collapse_key="k", **tenant)
    exported = bell.get("/v1/users/1/export").json["inbox"]
    assert [(each["body"], each["archived"]) for each in exported] == [("newest", False), ("kept", True)]
    bell.delete("/v1/users/1")
    assert listed(bell, "archived=true") == [] and count(bell) == 0
    bell.settle()
    assert bell.scan("inbox") == []


TENANTS = st.sampled_from([None, "acme", "globex"])
STEPS = st.one_of(
    st.tuples(st.sampled_from(["arrive", "arrive", "read-all", "settle"]), TENANTS, st.just(0)),
    st.tuples(
        st.sampled_from(["read", "unread", "archive", "unarchive", "through"]), TENANTS, st.integers(0, 9)
    ),
)


@settings(max_examples=15, suppress_health_check=list(HealthCheck))
@given(st.lists(STEPS, min_size=15, max_size=30))
def test_the_unread_count_equals_the_unread_list_after_any_mix_of_changes(bell, steps):
    bell.post("/_dev/reset")
    items = []  # newest first
    for action, tenant, pick in [("arrive", "acme", 0), ("arrive", None, 0), *steps]:
        query = f"?tenant={tenant}" if tenant else ""
        visible = [each for each in items if tenant in (None, each["tenant"])]
        if action == "arrive":
            items.insert(
                0, {"id": fill(bell, 1, tenant)[0], "tenant": tenant, "read": False, "archived": False}
            )
        elif action == "settle":
            bell.settle()
        elif action in ("read-all", "through") and visible:
            reached = visible[pick % len(visible) :]
            body = {"through": reached[0]["id"]} if action == "through" else None
            assert bell.post(f"{INBOX}/read-all{query}", body).status == 200
            for each in reached:
                each["read"] = True
        elif visible:
            item = visible[pick % len(visible)]
            item["read" if "read" in action else "archived"] = not action.startswith("un")
            assert act(bell, action, item["id"], query).json.items() >= item.items()
    for tenant in (None, "acme", "globex"):
        for archived in (False, True):
            query = f"archived={archived}" + (f"&tenant={tenant}" if tenant else "")
            shown = [
                each for each in items if tenant in (None, each["tenant"]) and each["archived"] == archived
            ]
            unread = [each["id"] for each in shown if not each["read"]]
            assert [(each["id"], each["read"]) for each in inbox(bell, 1, f"?{query}")] == [
                (each["id"], each["read"]) for each in shown
            ]
            assert [each["id"] for each in inbox(bell, 1, f"?unread=true&{query}")] == unread
            assert count(bell, query) == len(unread)
