"""What is particular to each provider's requests and errors."""

import json
from email.policy import default

import pytest
from botocore.exceptions import ClientError, ReadTimeoutError
from urllib3 import HTTPResponse

from bellpull.channels.provider import DailyQuotaUsage
from bellpull.channels.push.payload import fit
from bellpull.channels.push.sns import token_of
from bellpull.local.aws.responses import json_error, json_reply
from bellpull.local.simulated import with_local_identifiers
from bellpull.local.simulated.wire import xml_error
from bellpull.project import Project
from tests.support.provider_rig import NOTIFICATION, Rig, message

APPS = "arn:aws:sns:eu-west-1:123456789012:app"


@pytest.fixture
def rig():
    return Rig()


def calls(rig):
    names = [request.name for request in rig.requests]
    rig.requests.clear()
    return names


@pytest.mark.parametrize("provider", ["sns", "pinpoint"])
@pytest.mark.parametrize("platform", ["apns", "fcm"])
def test_a_push_carries_its_collapse_id_fits_and_spares_no_dead_token(rig, provider, platform):
    content = fit({"title": "Hello", "body": "あ" * 1400})
    live = message("push", platform=platform, content=content, collapse_id='"' * 64, time_to_live=10**7)
    replies = rig.send("push", provider, message("push", platform=platform, to="dead-1"), live)
    assert [reply.outcome for reply in replies] == ["dead_target", "sent"]
    (item,) = rig.outbox
    assert (item["platform"], item["collapse_id"], item["body"]) == (platform, '"' * 64, content["body"])
    assert 3500 < item["payload_bytes"] <= 4096


def test_an_sns_endpoint_is_made_once_and_again_if_it_is_deleted_or_foreign(rig):
    endpoint = rig.send("push", "sns")[0].endpoint
    assert "CustomUserData" not in rig.requests[0].params
    assert calls(rig) == ["CreatePlatformEndpoint", "Publish"]
    assert rig.send("push", "sns", message("push", endpoint=endpoint))[0].endpoint is None
    assert calls(rig) == ["Publish"]

    foreign = endpoint.replace("/local/", "/local2/")
    assert rig.send("push", "sns", message("push", endpoint=foreign))[0].endpoint == endpoint
    assert calls(rig) == ["CreatePlatformEndpoint", "Publish"]

    assert token_of(rig.aws, endpoint) == "token-1001"
    rig.simulated.endpoints.clear()
    assert token_of(rig.aws, endpoint) is None
    (reply,) = rig.send("push", "sns", message("push", endpoint=endpoint))
    assert (reply.outcome, reply.endpoint, len(rig.outbox)) == ("sent", endpoint, 4)


def test_a_disabled_endpoint_is_dead_until_its_token_is_registered_anew(rig):
    endpoint = rig.send("push", "sns")[0].endpoint
    rig.simulated.endpoints[endpoint]["Enabled"] = "false"
    assert rig.send("push", "sns", message("push", endpoint=endpoint))[0].outcome == "dead_target"
    assert rig.send("push", "sns")[0].outcome == "sent"
    assert len(rig.outbox) == 2


def test_an_endpoint_that_another_system_made_is_taken_over(rig):
    endpoint = rig.send("push", "sns")[0].endpoint
    words = f"Invalid parameter: Token Reason: Endpoint {endpoint} already exists with the same Token, but"
    rig.answers.append(xml_error(400, "InvalidParameter", words))
    (reply,) = rig.send("push", "sns")
    assert (reply.outcome, reply.endpoint) == ("sent", endpoint)


def test_a_failed_look_up_of_an_endpoint_is_not_taken_for_a_deleted_one(rig):
    endpoint = rig.send("push", "sns")[0].endpoint
    rig.answers.append(xml_error(403, "AuthorizationError", "Not allowed"))
    with pytest.raises(ClientError):
        token_of(rig.aws, endpoint)


def test_sns_push_follows_the_arn_and_names_a_missing_one():
    provider = {"type": "sns", "apns_arn": f"{APPS}/APNS_SANDBOX/acme"}
    rig = Rig(Project.model_validate({"push": {"providers": [provider]}}))
    sent, refused = rig.send("push", "sns", message("push"), message("push", platform="fcm"))
    assert (sent.outcome, rig.outbox[0]["region"]) == ("sent", "eu-west-1")
    assert "AWS.SNS.MOBILE.APNS_SANDBOX.TTL" in rig.requests[-1].params["MessageAttributes"]
    assert refused.outcome == "permanent"
    assert "fcm_arn" in refused.error


def test_pinpoint_takes_a_hundred_tokens_a_call_and_the_same_text_once(rig):
    messages = [message("push", n, platform=("apns", "fcm")[n % 2]) for n in range(250)]
    assert {reply.outcome for reply in rig.send("push", "pinpoint", *messages)} == {"sent"}
    requests = [request.params["MessageRequest"] for request in rig.requests]
    assert [len(request["Addresses"]) for request in requests] == [100, 100, 50]
    assert json.dumps(requests[0]).count("RawContent") == 2


def test_pinpoint_keeps_apart_what_one_call_cannot_carry(rig):
    messages = [
        message("push", 1),
        message("push", 2, collapse_id="other"),
        message("push", 3, time_to_live=60),
        message("push", 1, content={"body": "again"}),
        message("push", 4, to="dead-4"),
        message("push", 5, content={"body": "yours"}),
        message("push", 6, notification_id="ntf_other"),
    ]
    replies = rig.send("push", "pinpoint", *messages)
    assert [reply.outcome for reply in replies] == ["sent"] * 4 + ["dead_target"] + ["sent"] * 2
    assert len(rig.requests) == 4
    shown = sorted((i["to"], i["body"], i["collapse_id"], i["notification_id"]) for i in rig.outbox)
    del messages[4]
    assert shown == sorted((m.to, m.content["body"], m.collapse_id, m.notification_id) for m in messages)


def wrapped(error):
    return json.dumps(
        {"errorMessage": "Invalid notification", "channelType": "GCM", "pushProviderError": error}
    )


@pytest.mark.parametrize(
    ("platform", "status", "code", "words", "outcome", "wait"),
    [
        ("apns", "PERMANENT_FAILURE", 410, "", "dead_target", 0),
        ("apns", "PERMANENT_FAILURE", 400, wrapped("BadDeviceToken"), "dead_target", 0),
        (
            "apns",
            "PERMANENT_FAILURE",
            400,
            "The device token is inactive for the specified topic.",
            "dead_target",
            0,
        ),
        ("fcm", "PERMANENT_FAILURE", 400, wrapped("NotRegistered"), "dead_target", 0),
        ("fcm", "PERMANENT_FAILURE", 404, "Requested entity was not found.", "dead_target", 0),
        ("fcm", "PERMANENT_FAILURE", 400, "It is not a valid FCM registration token", "dead_target", 0),
        ("apns", "PERMANENT_FAILURE", 400, wrapped("DeviceTokenNotForTopic"), "transient", 0),
        ("apns", "PERMANENT_FAILURE", 400, wrapped("ExpiredProviderToken"), "transient", 0),
        ("apns", "PERMANENT_FAILURE", 400, wrapped("BadCertificate"), "transient", 0),
        ("fcm", "PERMANENT_FAILURE", 410, wrapped("MismatchSenderId"), "transient", 0),
        ("fcm", "PERMANENT_FAILURE", 404, "No GCM channel was found", "transient", 0),
        ("apns", "PERMANENT_FAILURE", 413, wrapped("PayloadTooLarge"), "permanent", 0),
        ("apns", "THROTTLED", 429, "", "transient", 0),
        ("apns", "PERMANENT_FAILURE", 400, wrapped("TooManyRequests"), "transient", 0),
        ("fcm", "THROTTLED", 429, "", "throttled", 60),
        ("fcm", "TEMPORARY_FAILURE", 503, "", "transient", 0),
        ("fcm", "UNKNOWN_FAILURE", 500, "", "unknown", 0),
    ],
)
def test_pinpoint_failures_are_told_apart_by_their_words(rig, platform, status, code, words, outcome, wait):
    result = {"DeliveryStatus": status, "StatusCode": code, "StatusMessage": words}
    rig.answers.append(json_reply({"Result": {"token-1001": result}}))
    (reply,) = rig.send("push", "pinpoint", message("push", platform=platform))
    assert (reply.outcome, reply.retry_after) == (outcome, wait)


def ses(code, words=""):
    return "email", "ses", json_error(400, code, words)


def sms(code, reason, field=None):
    return (
        "sms",
        "pinpoint",
        json_error(400, code, "", Reason=reason, Fields=[{"Name": field}] if field else []),
    )


def sns(channel, words, code="InvalidParameter"):
    return channel, "sns", xml_error(400, code, words)


def slack(error):
    return "slack", "slack", HTTPResponse(json.dumps({"ok": False, "error": error}).encode(), status=200)


UNVERIFIED = "Email address is not verified. The following identities failed the check in region US-EAST-1: "


@pytest.mark.parametrize(
    ("channel", "name", "answer", "outcome"),
    [
        (*ses("SendingPausedException"), "transient"),
        (*ses("AccountSuspendedException"), "transient"),
        (*ses("MessageRejected", UNVERIFIED + "no-reply@example.com"), "transient"),
        (
            *ses("MessageRejected", UNVERIFIED + "user1001@example.com, Acme <no-reply@example.com>"),
            "transient",
        ),
        (*ses("MessageRejected", UNVERIFIED + "not-no-reply@example.com"), "permanent"),
        (*ses("BadRequestException", "Illegal address"), "permanent"),
        (*sms("ServiceQuotaExceededException", "MONTHLY_SPEND_LIMIT_REACHED_FOR_TEXT"), "transient"),
        (*sms("AccessDeniedException", "ACCOUNT_DISABLED"), "transient"),
        (*sms("ConflictException", "RESOURCE_NOT_ACTIVE"), "transient"),
        (*sms("ConflictException", "DESTINATION_PHONE_NUMBER_NOT_VERIFIED"), "permanent"),
        (*sms("ValidationException", "INVALID_PARAMETER", "destinationPhoneNumber"), "dead_target"),
        (*sms("ValidationException", "INVALID_PARAMETER", "originationIdentity"), "transient"),
        (*sms("ValidationException", "DESTINATION_COUNTRY_BLOCKED", "destinationPhoneNumber"), "permanent"),
        (*sns("sms", "Invalid parameter: PhoneNumber Reason: +1 is not valid to publish to"), "dead_target"),
        (*sns("sms", 'Reason="INVALID_PARAMETER" Fields="destinationPhoneNumber"'), "dead_target"),
        (*sns("sms", "Invalid parameter: OriginationNumber is not valid"), "transient"),
        (*sns("push", "Invalid parameter: Token Reason: must be hexadecimal"), "dead_target"),
        (
            *sns("push", "Invalid parameter: PlatformApplicationArn Reason: wrong number of slashes"),
            "transient",
        ),
        (*sns("push", "Platform application is disabled", "PlatformApplicationDisabled"), "transient"),
        ("push", "sns", ReadTimeoutError(endpoint_url="while the endpoint is made"), "transient"),
        (*slack("token_revoked"), "transient"),
        (*slack("msg_too_long"), "permanent"),
        (*slack("internal_error"), "unknown"),
    ],
)
def test_a_refusal_is_classed_by_whose_fault_it_is(rig, channel, name, answer, outcome):
    rig.answers.append(answer)
    assert rig.send(channel, name)[0].outcome == outcome


def test_mail_has_one_ascii_sender_our_tags_and_the_one_click_headers_where_asked(rig):
    link = "https://notify.example.com/unsubscribe/abc"
    rig.send(
        "email", "ses:eu-west-1", message("email"), message("email", unsubscribe_url=link, broadcast=True)
    )
    plain, bulk = rig.outbox
    assert (plain["provider"], plain["region"]) == ("ses", "eu-west-1")
    (sender,) = default.header_factory("From", plain["from"]).addresses
    assert plain["from"].isascii()
    assert (sender.display_name, sender.addr_spec) == ("Müller, Acme & Co", "no-reply@example.com")
    assert plain["headers"] == {"Reply-To": "help@example.com"}
    assert bulk["headers"]["List-Unsubscribe"] == f"<{link}>"
    assert bulk["headers"]["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    assert [each.params["ConfigurationSetName"] for each in rig.requests] == ["acme-queued", "acme-broadcast"]
    tags = {tag["Name"]: tag["Value"] for tag in rig.requests[0].params["EmailTags"]}
    assert tags == {"delivery_id": "d-1", "notification_id": NOTIFICATION}


def test_the_daily_quota_is_read_and_its_end_is_a_long_throttle(rig):
    provider = rig.providers["email"]["ses"]
    assert provider.daily_quota() is None
    rig.simulated.set_faults({"channel": "email", "daily_quota": 2})
    replies = provider.send([message("email", n) for n in range(3)])
    assert [(each.outcome, each.retry_after) for each in replies] == [
        ("sent", 0),
        ("sent", 0),
        ("throttled", 900),
    ]
    assert provider.daily_quota() == DailyQuotaUsage(2, 2)
    rig.answers.append(json_error(429, "TooManyRequestsException", "Rate exceeded"))
    assert provider.daily_quota() is None
    rig.clock.at += 86400
    assert provider.daily_quota() == DailyQuotaUsage(2, 0)


def test_only_marketing_texts_are_promotional(rig):
    for name in ("pinpoint", "sns"):
        rig.send("sms", name, message("sms", kind="security"), message("sms", kind="marketing"))
    pinpoint, sns = [each.params for each in rig.requests[:2]], [each.params for each in rig.requests[2:]]
    assert [each["MessageType"] for each in pinpoint] == ["TRANSACTIONAL", "PROMOTIONAL"]
    types = [each["MessageAttributes"]["AWS.SNS.SMS.SMSType"]["StringValue"] for each in sns]
    assert types == ["Transactional", "Promotional"]


def test_slack_uses_the_newest_token_and_waits_out_a_missing_one(rig):
    rig.send("slack", "slack")
    assert rig.requests[0].params["headers"]["Authorization"] == "Bearer xoxb-new"
    rig.secrets.lines = lambda _: []
    assert (rig.send("slack", "slack")[0].outcome, len(rig.outbox)) == ("transient", 1)


def test_placeholders_fill_only_what_is_missing_even_after_the_project_was_used():
    project = Project.model_validate(
        {
            "push": {"providers": [{"type": "sns", "fcm_arn": f"{APPS}/GCM/acme", "rate": 7}]},
            "categories": {"news": {"kind": "social", "channels": ["push", "email", "sms"]}},
        }
    )
    assert project.shape.rates == {"push": 7}
    local = with_local_identifiers(project)
    assert local.shape.rates == {"push": 7, "email": 14, "sms": 3}
    assert local.push.providers[0].fcm_arn == f"{APPS}/GCM/acme"
    assert Rig(local).send("email", "ses")[0].outcome == "sent"
