"""`bellpull doctor` against a scripted account. Requests, replies and cures are held to botocore's models."""

import json
import shlex
import shutil
from datetime import UTC, datetime
from pathlib import Path

import botocore.session
import dns.rdata
import dns.resolver
import pytest
import typer
from botocore import xform_name
from botocore.client import BaseClient
from botocore.validate import ParamValidator, validate_parameters
from typer.testing import CliRunner

from bellpull.cli.commands.doctor import doctor
from bellpull.domain.releases.history import ReleaseEntry, ReleaseState
from bellpull.store.dynamodb.documents import Documents
from bellpull.store.operations.api_keys import ApiKeys
from tests.support.smtp_server import mail_server

app = typer.Typer()
app.command()(doctor)

SESSION = botocore.session.get_session()
TOPIC = "arn:aws:sns:us-east-1:123456789012:bellpull-receipts"
DOMAIN = "xn--bcher-kva.example"
QUEUE = "https://sqs.us-east-1.amazonaws.com/123456789012/bellpull-due"
NUMBER = {
    "PhoneNumber": "+12025550199",
    "PhoneNumberArn": "arn:aws:sms-voice:us-east-1:123456789012:phone-number/phone-1",
    "Status": "ACTIVE",
    "TwoWayEnabled": True,
    "TwoWayChannelArn": TOPIC,
    "MessagingLimits": {"RateLimits": {"SMS": 3}},
}
SES = {
    "ProductionAccessEnabled": True,
    "SendingEnabled": True,
    "EnforcementStatus": "HEALTHY",
    "SendQuota": {"MaxSendRate": 14, "Max24HourSend": 50_000, "SentLast24Hours": 10},
}
IDENTITY = {
    "VerifiedForSendingStatus": True,
    "DkimAttributes": {"Status": "SUCCESS", "Tokens": ["abc"]},
    "Tags": [{"Key": "service", "Value": "bellpull"}],
}
APPLICATION = {"Enabled": "true", "EventDeliveryFailure": TOPIC, "FailureFeedbackRoleArn": "role"}
SOURCES = ("app/APNS/shop", "app/GCM/shop", "DirectPublishToPhoneNumber")
OUTPUTS = {"Endpoint": "https://api.example.com", "DeliveryLogsRole": "arn:aws:iam::123456789012:role/logs"}
OUTPUTS |= {
    "ConsoleRedirectUri": "https://api.example.com/console/callback",
    "ConsoleUserPool": "us-east-1_a",
}
HEALTHY = {
    "DescribeSecret": {"VersionIdsToStages": {"1" * 32: ["AWSPREVIOUS"], "2" * 32: ["AWSCURRENT"]}},
    "GetItem": {},
    "GetCallerIdentity": {"Account": "123456789012"},
    "DescribeStacks": {
        "Stacks": [
            {
                "StackStatus": "UPDATE_COMPLETE",
                "Outputs": [{"OutputKey": key, "OutputValue": value} for key, value in OUTPUTS.items()],
            }
        ]
    },
    "GetAccountSettings": {
        "AccountLimit": {"ConcurrentExecutions": 1000, "UnreservedConcurrentExecutions": 1000}
    },
    "DescribeLimits": {"TableMaxReadCapacityUnits": 40_000, "TableMaxWriteCapacityUnits": 40_000},
    "DescribeLogGroups": {
        "logGroups": [
            {"logGroupName": f"sns/us-east-1/123456789012/{each}{end}"}
            for each in SOURCES
            for end in ("", "/Failure")
        ]
    },
    "ListSubscriptionsByTopic": {"Subscriptions": [{"Protocol": "https", "SubscriptionArn": f"{TOPIC}:1"}]},
    "DescribeAlarms": {"MetricAlarms": []},
    "ListQueues": {"QueueUrls": [QUEUE, f"{QUEUE}-dead"]},
    "GetQueueAttributes": {
        "Attributes": {"ApproximateNumberOfMessages": "0", "ApproximateNumberOfMessagesNotVisible": "0"}
    },
    "GetSecretValue": {"SecretString": "xoxb-sample"},
    "GetAccount": SES,
    "GetEmailIdentity": lambda asked: IDENTITY if asked["EmailIdentity"] == DOMAIN else "NotFoundException",
    "DescribeAccountAttributes": {"AccountAttributes": [{"Name": "ACCOUNT_TIER", "Value": "PRODUCTION"}]},
    "DescribeSpendLimits": {
        "SpendLimits": [{"Name": "TEXT_MESSAGE_MONTHLY_SPEND_LIMIT", "EnforcedLimit": 500}]
    },
    "DescribePhoneNumbers": {"PhoneNumbers": [NUMBER]},
    "DescribeKeywords": {
        "Keywords": [{"Keyword": word, "KeywordAction": "OPT_IN"} for word in ("START", "UNSTOP")]
    },
    "GetResourcePolicy": {"Policy": '{"Statement": [{"Principal": {"Service": "sns.amazonaws.com"}}]}'},
    "GetMetricStatistics": {"Datapoints": []},
    "ListServiceQuotas": {"Quotas": []},
    "DNS": {f"_dmarc.{DOMAIN}.": '"v=DMARC1; p=none"'},
    "GetSMSSandboxAccountStatus": {"IsInSandbox": False},
    "GetSMSAttributes": {"attributes": {"MonthlySpendLimit": "500", "DeliveryStatusIAMRole": "role"}},
    "GetPlatformApplicationAttributes": {"Attributes": APPLICATION},
    "GetServiceQuota": {"Quota": {"Value": 30_000}},
    "GetAWSDefaultServiceQuota": {"Quota": {"Value": 300}},
    "GetChannels": {"ChannelsResponse": {"Channels": {"APNS": {"Enabled": True}, "GCM": {"Enabled": True}}}},
}


def identity(**changes):
    return lambda asked: IDENTITY | changes if asked["EmailIdentity"] == DOMAIN else "NotFoundException"


@pytest.fixture
def examine(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).parents[1] / "stack" / "everything.toml", tmp_path / "bellpull.toml")
    monkeypatch.setattr(botocore.session, "get_session", lambda: SESSION)  # reads each model only once
    monkeypatch.setattr(ApiKeys, "all", lambda self: ["a key"])

    def examine(*options, **replies):
        def answer(client, operation, asked):
            model = client.meta.service_model.operation_model(operation)
            if asked:
                validate_parameters(asked, model.input_shape)
            reply = (HEALTHY | replies)[operation]
            reply = reply(asked) if callable(reply) else reply
            if isinstance(reply, str):
                error = {"Error": {"Code": reply, "Message": "It does not exist"}}
                raise client.exceptions.from_code(reply)(error, operation)
            faults = ParamValidator().validate(reply, model.output_shape).generate_report().splitlines()
            assert [fault for fault in faults if not fault.startswith("Missing required")] == []
            return reply

        def resolve(name, kind):
            if name not in (records := (HEALTHY | replies)["DNS"]):
                raise dns.resolver.NXDOMAIN
            return [dns.rdata.from_text("IN", kind, records[name])]

        monkeypatch.setattr(dns.resolver, "resolve", resolve)
        monkeypatch.setattr(BaseClient, "_make_api_call", answer)
        return CliRunner().invoke(app, ["--project", str(tmp_path), *options], catch_exceptions=False)

    return examine


def assert_is_a_real_call(line):
    _, service, operation, *words = shlex.split(line)
    model = SESSION.get_service_model(service)
    (shape,) = (
        model.operation_model(name).input_shape
        for name in model.operation_names
        if xform_name(name, "-") == operation
    )
    # The AWS command line renames Subscribe's Endpoint.
    options = (word[2:] for word in words if word.startswith("--"))
    given = {option.removeprefix("notification-").removeprefix("no-") for option in options} - {"region"}
    assert {xform_name(name, "-") for name in shape.required_members} <= given
    assert given <= {xform_name(name, "-") for name in shape.members}


def test_a_healthy_account_has_no_fault(examine):
    result = examine("--json")
    assert {finding["state"] for finding in json.loads(result.stdout)["findings"]} == {"ok"}
    assert result.exit_code == 0


def test_web_push_is_checked_for_its_key_and_its_contact(examine, tmp_path):
    assert "Browsers subscribe with the public key" in examine().stdout

    def without_vapid(asked):
        is_vapid = asked["SecretId"].endswith("-vapid")
        return "ResourceNotFoundException" if is_vapid else HEALTHY["GetSecretValue"]

    config = tmp_path / "bellpull.toml"
    config.write_text(
        config.read_text("utf-8").replace("https://github.com/", "mailto:a@example.com"), "utf-8"
    )
    findings = json.loads(examine("--json", GetSecretValue=without_vapid).stdout)["findings"]
    assert [each["state"] for each in findings if each["subject"] == "web push"] == ["warning", "problem"]


def test_a_new_account_is_told_of_the_memory_setting_before_its_first_deploy(examine):
    reduced = {"AccountLimit": {"ConcurrentExecutions": 10, "UnreservedConcurrentExecutions": 10}}
    assert "max_memory = 512" in examine(GetAccountSettings=reduced, DescribeStacks="ValidationError").stdout
    assert "max_memory" not in examine(GetAccountSettings=reduced).stdout
    assert "max_memory" not in examine(DescribeStacks="ValidationError").stdout


def test_a_cure_for_a_stage_names_that_stage(examine, tmp_path):
    config = tmp_path / "bellpull.toml"
    config.write_text(config.read_text("utf-8") + "\n[stages.trial]\n", "utf-8")
    slow = {"Quotas": [{"QuotaName": "CreatePlatformEndpoint Transactions per Second", "Value": 30}]}
    assert (
        "bellpull devices prepare --stage trial" in examine("--stage", "trial", ListServiceQuotas=slow).stdout
    )


def test_a_user_pool_is_checked_for_open_sign_up_and_for_staff_who_cannot_sign_in(examine, tmp_path):
    emails = [f"{name}@example.com" for name in ("absent", "fine", "unverified")]
    (tmp_path / "bellpull.toml").write_text(f'[console]\nsign_in = "cognito"\nroles.admin.emails = {emails}')
    users = [
        {"Attributes": [{"Name": "email", "Value": email}, {"Name": "email_verified", "Value": verified}]}
        for email, verified in (("Fine@example.com", "true"), (emails[2], "false"))
    ]
    pool = {"UserPool": {"AdminCreateUserConfig": {"AllowAdminCreateUserOnly": False}}}
    report = json.loads(examine("--json", DescribeUserPool=pool, ListUsers={"Users": users}).stdout)
    found = [each for each in report["findings"] if each["subject"] == "console"]
    assert [each["detail"] for each in found] == [
        "Self sign-up has been switched on in the user pool.",
        "absent@example.com has a role, but has no account.",
        "unverified@example.com has a role, but is not verified.",
    ]
    for each in found[1:]:
        assert_is_a_real_call(each["cure"].splitlines()[-1])


FAULTS = [
    (
        "DescribeSecret",
        {"VersionIdsToStages": {"1" * 32: ["AWSCURRENT"]}},
        "problem",
        "client secret is not set",
        "put-secret-value",
    ),
    ("DescribeStacks", "ValidationError", "problem", "not deployed", "cdk deploy --all"),
    (
        "GetAccountSettings",
        {"AccountLimit": {"ConcurrentExecutions": 10, "UnreservedConcurrentExecutions": 10}},
        "problem",
        "10 functions may run",
        "--desired-value 1000",
    ),
    (
        "DescribeLimits",
        {"TableMaxReadCapacityUnits": 40_000, "TableMaxWriteCapacityUnits": 10_000},
        "problem",
        "20000 writes",
        "--desired-value 20000",
    ),
    ("DescribeLogGroups", {}, "problem", "log groups", "app/GCM/shop/Failure"),
    (
        "ListSubscriptionsByTopic",
        {"Subscriptions": [{"Protocol": "https", "SubscriptionArn": "PendingConfirmation"}]},
        "problem",
        "not confirmed",
        "https://api.example.com/v1/webhooks/sns",
    ),
    ("ListSubscriptionsByTopic", {}, "warning", "Nobody would hear", "alarm_email"),
    (
        "DescribeAlarms",
        {"MetricAlarms": [{"AlarmName": "bellpull-missing-tick", "AlarmDescription": "See it"}]},
        "problem",
        "bellpull-missing-tick",
        "See it",
    ),
    (
        "GetQueueAttributes",
        {"Attributes": {"ApproximateNumberOfMessages": "2", "ApproximateNumberOfMessagesNotVisible": "1"}},
        "problem",
        "3 wait",
        "bellpull dlq list",
    ),
    ("GetSecretValue", {"SecretString": "generated"}, "problem", "bot token", "--secret-id bellpull-slack"),
    ("GetAccount", SES | {"ProductionAccessEnabled": False}, "problem", "sandbox", "--region eu-west-1"),
    ("GetAccount", SES | {"EnforcementStatus": "PROBATION"}, "problem", "PROBATION", "#ses-reputation"),
    (
        "GetAccount",
        SES | {"SendQuota": SES["SendQuota"] | {"MaxSendRate": 1}},
        "problem",
        "allows 1",
        "rate = 1 ",
    ),
    (
        "GetAccount",
        SES | {"SendQuota": SES["SendQuota"] | {"SentLast24Hours": 45_000}},
        "warning",
        "45000 of 50000",
        "--desired-value 100000",
    ),
    ("GetAccount", "AccessDeniedException", "unknown", "AccessDenied", "again"),
    ("GetEmailIdentity", "NotFoundException", "problem", "No identity", "Deploying"),
    (
        "GetEmailIdentity",
        identity(VerifiedForSendingStatus=False),
        "problem",
        "not verified",
        f"abc._domainkey.{DOMAIN} CNAME abc.dkim.amazonses.com",
    ),
    ("GetEmailIdentity", identity(DkimAttributes={"Status": "NOT_STARTED"}), "warning", "DKIM", "publish"),
    ("GetEmailIdentity", identity(Tags=[]), "problem", "exists already", '"existing"'),
    (
        "DescribeAccountAttributes",
        {"AccountAttributes": [{"Name": "ACCOUNT_TIER", "Value": "SANDBOX"}]},
        "problem",
        "SMS sandbox",
        "AWS Support",
    ),
    (
        "DescribeSpendLimits",
        {"SpendLimits": [{"Name": "TEXT_MESSAGE_MONTHLY_SPEND_LIMIT", "EnforcedLimit": 1}]},
        "problem",
        "$1 ",
        "spend-limit-override",
    ),
    ("DescribePhoneNumbers", {}, "problem", "not in this account", "origination_identity"),
    (
        "DescribePhoneNumbers",
        {"PhoneNumbers": [NUMBER | {"MessagingLimits": {"RateLimits": {"SMS": 1}}}]},
        "problem",
        "allows 1",
        "rate = 1 ",
    ),
    (
        "DescribePhoneNumbers",
        {"PhoneNumbers": [NUMBER | {"TwoWayEnabled": False}]},
        "problem",
        "STOP",
        f"phone-number/phone-1 --two-way-enabled --two-way-channel-arn {TOPIC}",
    ),
    (
        "DescribePhoneNumbers",
        {"PhoneNumbers": [NUMBER | {"TwoWayEnabled": False, "PoolId": "pool-1"}]},
        "problem",
        "STOP",
        "update-pool --pool-id pool-1",
    ),
    (
        "DescribePhoneNumbers",
        {"PhoneNumbers": [NUMBER | {"SelfManagedOptOutsEnabled": True}]},
        "problem",
        "nobody answers STOP",
        "--no-self-managed-opt-outs-enabled",
    ),
    ("DescribeKeywords", {}, "problem", "START or UNSTOP", "--keyword START --keyword-action OPT_IN"),
    ("GetResourcePolicy", "ResourceNotFoundException", "problem", "shared with SNS", "put-resource-policy"),
    (
        "GetMetricStatistics",
        {"Datapoints": [{"Timestamp": datetime(2027, 1, 4, tzinfo=UTC), "Maximum": 499.99}]},
        "problem",
        "$499.99 of $500",
        "MonthlySpendLimit=1000",
    ),
    (
        "ListServiceQuotas",
        {"Quotas": [{"QuotaName": "CreatePlatformEndpoint Transactions per Second", "Value": 30}]},
        "warning",
        "30 endpoints a second",
        "bellpull devices prepare",
    ),
    ("DNS", {}, "warning", "no DMARC record", f"_dmarc.{DOMAIN} TXT"),
    ("DNS", {f"_dmarc.{DOMAIN}.": '"v=spf1 -all"'}, "warning", "Gmail requires", "v=DMARC1"),
    ("GetAccount", SES | {"PricingAttributes": {"CurrentPlan": "PRO"}}, "warning", "PRO plan", "--plan NONE"),
    ("GetSMSSandboxAccountStatus", {"IsInSandbox": True}, "problem", "SMS sandbox", "AWS Support"),
    ("GetSMSAttributes", {}, "problem", "$1 ", "MonthlySpendLimit"),
    ("GetSMSAttributes", {}, "problem", "logs no deliveries", "role/logs"),
    ("GetPlatformApplicationAttributes", "NotFound", "problem", "does not exist", "bellpull.toml"),
    (
        "GetPlatformApplicationAttributes",
        {"Attributes": {}},
        "problem",
        "nowhere",
        f"EventDeliveryFailure={TOPIC}",
    ),
    (
        "GetPlatformApplicationAttributes",
        {"Attributes": APPLICATION | {"Enabled": "false"}},
        "problem",
        "disabled",
        "credentials",
    ),
    (
        "GetPlatformApplicationAttributes",
        {"Attributes": APPLICATION | {"AppleCertificateExpirationDate": "2020-02-01T10:00:00Z"}},
        "warning",
        "2020-02-01",
        "credentials",
    ),
    ("GetServiceQuota", "NoSuchResourceException", "problem", "allows 300", "--desired-value 1000"),
    ("GetChannels", {"ChannelsResponse": {"Channels": {}}}, "warning", "GCM channel is off", "credentials"),
]


@pytest.mark.parametrize(
    ("operation", "reply", "state", "said", "cure"), FAULTS, ids=[each[3] for each in FAULTS]
)
def test_each_trap_is_found_and_has_its_cure(examine, operation, reply, state, said, cure):
    result = examine("--json", **{operation: reply})
    findings = json.loads(result.stdout)["findings"]
    assert any(
        each["state"] == state and said in each["detail"] and cure in each["cure"] for each in findings
    )
    assert result.exit_code == any(each["state"] in ("problem", "unknown") for each in findings)
    for line in (line for each in findings for line in each["cure"].splitlines() if line.startswith("aws ")):
        assert_is_a_real_call(line)


def test_a_template_in_conflict_is_named(examine):
    live = ReleaseEntry(3, "rel_3", "deploy", 0, "deploy", "a", "b", conflicts=("comment/v1/en.toml",))
    item = Documents(None, ReleaseState).item(("releases", "-"), ReleaseState(live, 0))
    said = examine(GetItem={"Item": item}).output
    assert "A deploy changed comment/v1/en.toml" in said
    assert "bellpull templates publish --force comment/v1/en.toml" in said


def test_in_words_each_cure_stands_under_its_fault(examine):
    lines = examine(GetSecretValue={"SecretString": "generated"}).stdout.splitlines()
    at = lines.index("problem  Slack: The bot token is not set.")
    assert lines[at + 2].split()[:3] == ["aws", "secretsmanager", "put-secret-value"]


def email_findings(examine, folder, email, category="", **replies):
    config = f'[email]\nfrom = "a@{DOMAIN}"\n{email}\n[categories.a]\nkind = "social"\nchannels = ["email"]\n'
    (folder / "bellpull.toml").write_text(config + category)
    findings = json.loads(examine("--json", **replies).stdout)["findings"]
    return [each for each in findings if each["subject"].startswith(("SES", "SMTP", "DMARC"))]


def test_a_categorys_sender_needs_an_identity_and_a_dmarc_record_of_its_own(examine, tmp_path):
    findings = email_findings(examine, tmp_path, "", 'from = "Billing <b@example.org>"')
    identity, dmarc = (each for each in findings if each["state"] != "ok")
    assert identity["detail"] == "No identity covers b@example.org."
    assert_is_a_real_call(identity["cure"].splitlines()[-1])
    assert "example.org has no DMARC record" in dmarc["detail"]


@pytest.mark.parametrize(("password", "said"), [("two words", "took the login"), ("x", "refused the login")])
def test_with_smtp_alone_it_tries_the_login_and_asks_nothing_of_ses(examine, tmp_path, password, said):
    with mail_server(password="two words") as server:
        providers = "providers = [" + server.provider(', username = "acme"') + "]"
        host, login = email_findings(examine, tmp_path, providers, GetSecretValue={"SecretString": password})
    assert (host["detail"], server.mails) == ("Lambda cannot reach 127.0.0.1.", [])
    assert said in login["detail"]
