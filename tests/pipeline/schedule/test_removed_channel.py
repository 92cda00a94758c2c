"""A deploy removes a channel while messages are in its lanes."""

import pytest

from bellpull import topology
from bellpull.paths import CONFIG_FILE
from tests.pipeline.status_posts import WEBHOOK, posted
from tests.support.failing_jobs import leave_on_the_lane
from tests.support.plain import crowd, note, outcomes, plain, report, texts

FALLBACK = 'fallback = [{ channel = "email", after = "1d" }]'


def deploy_without_sms(bell):
    config = bell.folder / CONFIG_FILE
    config.write_text(config.read_text().replace("['sms']", "['email']").replace(FALLBACK, ""))
    bell.service.reload()
    assert "sms" not in bell.wiring.project.shape.rates


@pytest.mark.parametrize("tried", [False, True])
def test_its_messages_fail_and_their_fallbacks_go(start, tried):
    bell = plain(start, "sms", FALLBACK)
    crowd(bell, 3)
    if tried:
        bell.faults(channel="sms", transient=1)
    else:
        bell.stand_in("send-sms", leave_on_the_lane)
    single, broadcast = note(bell, "single"), note(bell, "broadcast", topic="all")
    bell.advance(120)
    deploy_without_sms(bell)
    assert "sms-normal" not in bell.service.event_loop.sources  # CloudFormation deletes the sender
    bell.advance(20 * 60)
    assert outcomes(bell, single) == {"sms": "failed/channel_not_configured", "email": "delivered"}
    assert report(bell, broadcast)["counts"] == {"failed": 3, "delivered": 3}
    log = bell.get("/v1/users/2/deliveries?channel=sms").json["items"]
    assert [each["reason"] for each in log] == ["channel_not_configured"]
    assert sorted(texts(bell)) == ["broadcast"] * 3 + ["single"]
    assert not bell.queue(topology.lane("sms", "normal")).messages


def test_a_webhook_reports_the_failure(start):
    bell = plain(start, "sms", top=WEBHOOK)
    crowd(bell, 1)
    bell.stand_in("send-sms", leave_on_the_lane)
    sent = [note(bell), note(bell, topic="all")]
    bell.advance(120)
    deploy_without_sms(bell)
    bell.advance(20 * 60)
    assert [posted(bell, each) for each in sent] == [["failed"], ["failed"]]
