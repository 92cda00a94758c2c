"""`bellpull plan`, and the model behind it and docs/scale.md."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from bellpull import topology
from bellpull.cli.main import app
from bellpull.costs.limits import DeploymentModel
from bellpull.costs.load import Load
from bellpull.costs.plan import plan
from bellpull.costs.prices import price
from bellpull.costs.usage import Usage, measured
from bellpull.paths import STARTER
from bellpull.project import Project, load_project
from bench import ten_million


def run(*options, users="100k", messages="200,000"):
    return CliRunner().invoke(app, ["plan", "--users", users, "--messages-a-day", messages, *options])


def planned(*options, **counts):
    ran = run("--json", *options, **counts)
    assert ran.exit_code == 0, ran.output
    return json.loads(ran.stdout)


def names(shortfalls):
    return {each["name"] for each in shortfalls}


def test_a_record_is_priced_by_service():
    usage = Usage(
        write_units={"deliveries": 3, "state": 1},
        read_units={"people": 8},
        requests={"http_api": 2, "sqs": 1, "sqs_fifo": 2, "sns_publish": 2, "sns_http": 1, "provider": 1},
        invocations=5,
        gb_seconds=0.1,
        log_bytes=2**30 / 1e6,
        stored_bytes=2**30 / 1e6,
    )
    a_million = {"API Gateway": 2, "Lambda": 2.33, "DynamoDB": 3.5, "DynamoDB storage": 1.35}
    a_million |= {"SQS": 1.4, "SNS": 1.6, "CloudWatch": 0.5}
    assert {name: dollars * 1e6 for name, dollars in price(usage).items()} == pytest.approx(a_million)


def test_the_bill_keeps_provider_fees_apart():
    bill = planned("--mix", "Email = 100%", "--broadcast", "0", messages="1m")["monthly_usd"]
    assert bill["provider_fees"] == {"email through ses": 3000}
    assert bill["services"]["API Gateway"] == 30  # the request; its receipt comes through a queue
    assert bill["total"] == pytest.approx(sum(bill["services"].values()), abs=0.05)


def test_it_says_that_it_is_modelled_and_what_comes_first():
    said = run().stdout
    for words in (
        "Modelled",
        "Provider fees",
        "First bottleneck: push messages a second (1,000)",
        "107 seconds",
    ):
        assert words in said


def test_the_projects_own_rate_sets_the_pace_and_its_quota_is_named(tmp_path):
    (tmp_path / "bellpull.toml").write_text('[email]\nproviders = [{ type = "ses", rate = 200 }]')
    result = planned("--project", str(tmp_path), "--broadcast-channel", "email", users="194k", messages="0")
    assert result["broadcast"]["seconds"] == pytest.approx(1000, abs=5)
    assert names(result["quotas_to_raise"]) == {"SES emails a second", "SES emails a day"}
    assert [each["change"] for each in result["settings_to_raise"]] == ["max_recipients"]


def test_a_load_that_fills_the_provider_leaves_a_broadcast_no_room():
    assert "never ends" in run("--mix", "push=100", messages="100m").stdout


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (("--users", "1.000"), "whole number"),
        (("--users", "1,5m"), "whole number"),
        (("--users", "0"), "1 or more"),
        (("--messages-a-day", "-5"), "whole number"),
        (("--mix", "push=80,email=15"), "adds up to 95"),
        (("--mix", "push=50,push=50"), "twice"),
        (("--mix", "fax=100"), "'fax'"),
        (("--mix", "80/15/5"), "percentage"),
        (("--peak", "nan"), "from 1 to"),
        (("--broadcast", "1m"), "100,000 users"),
        (("--broadcast-channel", "sms"), "'sms'"),
        (("--stage", "nowhere"), "[stages.nowhere]"),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, said):
    ran = run(*options)
    assert isinstance(ran.exception, SystemExit)
    assert said in " ".join(ran.stderr.replace("│", "").split())


@settings(max_examples=40)
@given(st.integers(1, 10**9), st.integers(0, 10**7), st.sampled_from(["push", "email"]))
def test_more_recipients_never_take_less_time_or_money(recipients, messages, channel):
    project = load_project(STARTER)
    small, large = (
        plan(project, Load(10**10, messages, {"push": 1}, count, channel))
        for count in (recipients, 2 * recipients)
    )
    assert small["broadcast"]["seconds"] <= large["broadcast"]["seconds"]
    assert small["monthly_usd"]["total"] <= large["monthly_usd"]["total"]
    json.dumps(large, allow_nan=False)


@pytest.mark.parametrize("rate", [1, 5, 14, 50, 80, 200, 1000, 2000])
@pytest.mark.parametrize(("channel", "kind"), [("push", "sns"), ("email", "ses"), ("sms", "pinpoint")])
def test_a_lane_has_workers_enough_for_its_rate(channel, kind, rate):
    project = Project.model_validate({channel: {"providers": [{"type": kind, "rate": rate}]}})
    seconds = DeploymentModel(project, measured(), {channel}).worker_seconds(channel, broadcast=False)
    assert topology.lane_concurrency(rate) / seconds >= 0.95 * rate


def test_the_documented_settings_reach_ten_million_in_time():
    result = ten_million.run(0)
    assert (result["seconds"] <= 300, result["seconds_on_default_quotas"] <= 600) == (True, True)
    assert result["raised"]["settings_to_raise"] == []
    assert {"SNS publishes a second", "DynamoDB writes a second on deliveries"} < names(
        result["raised"]["quotas_to_raise"]
    )
    assert {name[:3] for name in names(result["default_quotas"]["quotas_to_raise"])} <= {"SES", "SMS", "FCM"}


def project_with(folder, channels):
    (folder / "bellpull.toml").write_text(f'[categories.news]\nkind = "marketing"\nchannels = {channels}')
    return "--project", str(folder)


def test_a_plan_assumes_only_the_projects_own_channels_and_says_so(tmp_path):
    options = project_with(tmp_path, '["push", "email", "inbox"]')
    assert not any("sms" in name for name in planned(*options)["monthly_usd"]["provider_fees"])
    assert "Assumed mix, from the project's channels: push 84.2%, email 15.8%" in run(*options).stdout
    assert "Mix: sms 100%" in run(*options, "--mix", "sms=100").stdout


def test_the_broadcast_goes_by_a_channel_that_the_project_has(tmp_path):
    assert planned(*project_with(tmp_path, '["email"]'))["load"]["broadcast_channel"] == "email"
    assert planned(*project_with(tmp_path, '["sms"]'))["broadcast"] is None
    assert "--mix" in run(*project_with(tmp_path, '["inbox"]')).stderr


def test_lambda_needs_a_unit_of_concurrency_for_ten_invocations_a_second():
    result = planned("--mix", "email=100", "--broadcast", "0", "--peak", "1", messages="864m")
    (concurrency,) = (each for each in result["quotas_to_raise"] if each["name"].startswith("Lambda"))
    assert concurrency["needed"] >= 10_000 / 10  # each email invokes the API


def test_it_names_the_regions_endpoint_quota_and_ses_pricing_plans(tmp_path):
    application = "arn:aws:sns:eu-west-2:123456789012:app/GCM/shop"
    (tmp_path / "bellpull.toml").write_text(
        f'push.providers = [{{ type = "sns", fcm_arn = "{application}" }}]'
    )
    said = " ".join(run("--project", str(tmp_path), users="1m").stdout.split())
    assert "30 endpoints a second in eu-west-2" in said and "555.6 minutes" in said
    assert "pricing plan" in said


MAIL = '[email]\nproviders = [{ type = "ses", rate = 200 }]\n'


def monthly_bill(folder, config, *options, mix="email=100"):
    (folder / "bellpull.toml").write_text(config)
    options = "--project", str(folder), "--broadcast", "0", "--mix", mix, *options
    return planned(*options, messages="100k")["monthly_usd"]


def test_unused_features_are_not_on_the_bill(tmp_path):
    assert (
        not {"attachments", "live connections", "status webhooks"}
        & monthly_bill(tmp_path, MAIL)["services"].keys()
    )


def test_a_file_is_stored_for_ninety_days_and_sent_as_base64(tmp_path):
    small, large = (
        monthly_bill(tmp_path, MAIL, "--files-a-day", "1024", "--file-kb", kb) for kb in ("0", "1024")
    )
    stored = large["services"]["attachments"] - small["services"]["attachments"]
    assert stored == pytest.approx(90 * 0.023, abs=0.01)  # a gigabyte a day
    assert large["provider_fees"]["files through ses"] == pytest.approx(40 * 0.12)


def test_open_bells_cost_their_minutes_and_pings_and_each_hint_adds_to_that(tmp_path):
    quiet, busy = (
        monthly_bill(tmp_path, MAIL, "--open-bells", "1000", "--hints-a-day", hints)["services"][
            "live connections"
        ]
        for hints in ("0", "100k")
    )
    assert 43.2 * 0.25 + 8.64 * 2 < quiet < busy - 3 * 3  # a hint is one message and two requests


def test_status_webhooks_are_billed_by_the_statuses_that_they_get(tmp_path):
    hook = MAIL + '[[webhooks]]\nurl = "https://example.com/hook"\n'
    both, one = (monthly_bill(tmp_path, hook + more)["services"] for more in ("", 'statuses = ["sent"]'))
    assert both["status webhooks"] == pytest.approx(2 * one["status webhooks"], abs=0.02)


def test_the_console_adds_its_client_secret(tmp_path):
    console = '[console]\nsign_in = "oidc"\nissuer = "https://example.com"\nclient_id = "a"\n'
    console += 'roles.admin.emails = ["ada@example.com"]'
    plain, with_console = (
        monthly_bill(tmp_path, MAIL + more)["services"]["standing costs"] for more in ("", console)
    )
    assert with_console - plain == pytest.approx(0.40)


@pytest.mark.parametrize(
    ("channel", "config", "provider"),
    [
        ("webhook", "", "https"),
        ("push", '[push]\nproviders = [{ type = "web", contact = "mailto:a@example.com" }]', "web"),
    ],
)
def test_webhook_posts_and_web_push_have_aws_costs_and_no_fee(tmp_path, channel, config, provider):
    found = monthly_bill(tmp_path, config, mix=f"{channel}=100")
    assert found["provider_fees"] == {f"{channel} through {provider}": 0}
    assert found["services"]["API Gateway"] == 3
