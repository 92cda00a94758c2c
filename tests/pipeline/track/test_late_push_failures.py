"""SNS accepts a push, and reports later that APNs or FCM did not."""

from collections import Counter
from itertools import pairwise

import pytest

from bellpull.domain.deliveries.token_tallies import PREFIX
from bellpull.usecases.users.devices import restore_devices
from tests.pipeline.receipts import publish_events, push_failure
from tests.support.plain import crowd, note, outcomes, person, plain, report, texts, times

BOTH = '{ type = "sns", rate = 1000 }, { type = "pinpoint", rate = 1000 }'


def disabled(bell, size):
    people = bell.wiring.store.people.batch_get(map(str, range(1, size + 1))).fetch()
    return sum(device.disabled for each in people.values() for device in each.devices)


def counts(bell, notification_id):
    found = report(bell, notification_id)
    return +Counter(found.get("counts") or [each["status"] for each in found["deliveries"]])


@pytest.mark.parametrize("failure", ["Throttled", "DependencyUnavailable", "InvalidCredentials"])
@pytest.mark.parametrize("audience", [{"user_id": 1}, {"everyone": True}], ids=["single", "broadcast"])
def test_the_push_is_sent_again_once_the_fault_has_passed(start, failure, audience):
    bell = plain(start)
    person(bell)
    bell.providers.late_push_failures["GCM"] = failure
    sent = note(bell, **audience)
    bell.advance(30)
    bell.providers.late_push_failures.clear()
    bell.advance(600)
    assert (texts(bell), counts(bell, sent)) == (["hi"], {"sent": 1})


def test_it_fails_over_to_the_next_provider(start):
    bell = plain(start, push=BOTH)
    person(bell)
    bell.providers.late_push_failures["GCM"] = "InvalidCredentials"
    note(bell)
    bell.advance(30)
    assert [each["provider"] for each in bell.outbox()] == ["pinpoint"]
    assert bell.providers.calls["push/sns"] == 1


@pytest.mark.parametrize("audience", [{"user_id": 1}, {"everyone": True}], ids=["single", "broadcast"])
@pytest.mark.parametrize(("rules", "calls"), [("", [6]), ('expires_in = "2m"', [2, 3])])
def test_retries_end_after_five_or_at_expiry(start, rules, calls, audience):
    bell = plain(start, "push", rules)
    person(bell)
    bell.providers.late_push_failures["GCM"] = "DependencyUnavailable"
    sent = note(bell, **audience)
    bell.advance(3600)
    assert bell.providers.calls["push/sns"] in calls
    assert not [
        call for call in bell.aws_calls if call.function == "webhook" and "-timers" in str(call.params)
    ]
    assert (counts(bell, sent), disabled(bell, 1)) == ({"failed": 1}, 0)


def test_a_repeated_event_causes_one_retry_and_only_to_its_device(start):
    bell = plain(start)
    bell.user(1, ["phone", "tablet"])
    sent = note(bell)
    bell.settle()
    event = push_failure(bell) | {"FailureType": "DependencyUnavailable", "FailureMessage": None}
    publish_events(bell, event, event)
    assert outcomes(bell, sent) == {"push": "retrying"}
    bell.advance(120)
    publish_events(bell, event)
    bell.advance(600)
    assert [each["to"] for each in bell.outbox()] == ["phone", "tablet", "tablet"]


def test_fcms_throttle_holds_the_lane_for_a_minute_but_not_login_codes(start):
    bell = plain(start)
    crowd(bell, 3)
    note(bell)
    bell.settle()
    began = bell.now
    publish_events(bell, push_failure(bell) | {"FailureType": "Throttled", "FailureMessage": None})
    note(bell, "later", user_id=2)
    note(bell, "code", user_id=3, category="code")
    bell.advance(300)
    sent_at = dict(zip(texts(bell), times(bell), strict=True))
    assert sent_at["code"] < began + 5 and sent_at["later"] >= began + 59


def test_a_wrong_firebase_project_rings_and_disables_few_devices_which_can_be_restored(start):
    bell = plain(start)
    crowd(bell, 60)
    bell.user("ios", [{"platform": "apns", "push_token": "ab" * 32}])
    bell.providers.late_push_failures["GCM"] = "InvalidPlatformToken"
    began = bell.now
    note(bell, topic="all")
    bell.advance(30)
    lost = disabled(bell, 60)
    assert 0 < lost < 35
    assert any("MassTokenDeaths" in line for line in bell.logs)
    note(bell, "iphone", user_id="ios")
    bell.settle()
    assert texts(bell) == ["iphone"]

    bell.providers.late_push_failures.clear()
    bell.advance(1200)
    assert (disabled(bell, 60), texts(bell).count("hi")) == (lost, 60 - lost)
    aws, people = bell.wiring.aws, bell.wiring.store.people
    assert restore_devices(aws, people, bell.now, None, dry_run=False) == 0
    assert restore_devices(aws, people, began, "apns", dry_run=False) == 0
    assert restore_devices(aws, people, began, "fcm", dry_run=False) == lost
    note(bell, "again", topic="all")
    bell.advance(60)
    assert texts(bell).count("again") == 60


def test_in_a_mass_death_new_pushes_go_to_the_next_provider(start):
    bell = plain(start, push=BOTH)
    crowd(bell, 30)
    bell.providers.late_push_failures["GCM"] = "InvalidPlatformToken"
    note(bell, topic="all")
    bell.advance(10)
    calls = bell.providers.calls["push/sns"]
    note(bell, "second", user_id=person(bell, 32))
    bell.settle()
    assert ("second" in texts(bell), bell.providers.calls["push/sns"]) == (True, calls)


@pytest.mark.parametrize(("dead", "expected"), [(26, [26]), (80, range(45))])
def test_dead_tokens_are_believed_unless_half_of_them_die(start, dead, expected):
    bell = plain(start, push='{ type = "pinpoint", rate = 1000 }')
    for number in range(1, 81):
        bell.user(number, [f"dead-{number}" if number <= dead else f"token-{number}"])
    note(bell, everyone=True)
    bell.advance(10)
    assert disabled(bell, 80) in expected


def test_the_tallies_do_not_pile_up(start):
    bell = plain(start)
    person(bell)
    sizes = []
    for _ in range(12):
        note(bell)
        bell.advance(120)
        sizes.append(sum(name.startswith(PREFIX) for item in bell.scan("state") for name in item))
    assert sizes[0] == 1 and all(size == later for size, later in pairwise(sizes[-3:]))
