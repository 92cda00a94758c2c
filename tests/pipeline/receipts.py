"""Builds what providers report about the last message to user 1, and publishes it as SNS would."""

from bellpull.domain.timing.clock import rfc3339
from bellpull.topology import CALLBACK_TOPIC
from tests.support.plain import note, person, plain

ADDRESS, NUMBER = "u1@example.com", "+12025560001"


def last_call(bell, operation):
    return [call for call in bell.aws_calls if call.operation == operation][-1]


def ses_event(bell, kind, recipient=ADDRESS):
    tags = {tag["Name"]: [tag["Value"]] for tag in last_call(bell, "SendEmail").params["EmailTags"]}
    at = rfc3339(bell.now)
    event = {
        "eventType": kind,
        "mail": {"timestamp": at, "messageId": "m1", "destination": [ADDRESS], "tags": tags},
    }
    if kind in ("Permanent", "Transient"):
        bounce = {"bounceType": kind, "timestamp": at, "bouncedRecipients": [{"emailAddress": recipient}]}
        return event | {"eventType": "Bounce", "bounce": bounce}
    return event | {kind.lower(): {"timestamp": at, "recipients": [ADDRESS]}}


def sms_event(bell, kind):
    return {
        "eventType": f"TEXT_{kind}",
        "isFinal": True,
        "messageId": "m1",
        "messageStatus": kind,
        "eventTimestamp": int(bell.now * 1000),
        "destinationPhoneNumber": NUMBER,
        "context": last_call(bell, "SendTextMessage").params["Context"],
    }


def push_failure(bell):
    call = last_call(bell, "Publish")
    return {
        "EventType": "DeliveryFailure",
        "EndpointArn": call.params["TargetArn"],
        "MessageId": call.reply["MessageId"],
        "FailureType": "InvalidPlatformToken",
        "FailureMessage": "Platform token associated with the endpoint is not valid",
        "Time": rfc3339(bell.now),
    }


def sent_without_receipts(start, channel):
    bell = plain(start, channel)
    person(bell)
    bell.faults(channel=channel, receipts=False)
    sent = note(bell)
    bell.settle()
    return bell, sent


def publish_events(bell, *events, topic=CALLBACK_TOPIC):
    for event in events:
        bell.providers.publish_message(topic, event)
        bell.settle()


def suppression_reason(bell, address):
    reply = bell.get(f"/v1/suppressions/{address}")
    return reply.json["reason"] if reply.status == 200 else None
