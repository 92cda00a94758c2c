import re

import pytest

from bellpull import topology
from bellpull.domain.errors import ProjectError
from bellpull.paths import BUNDLE
from bellpull.project import Project, load_project


@pytest.fixture
def load(tmp_path):
    def load(text, stage=""):
        (tmp_path / "bellpull.toml").write_text(text, "utf-8")
        return load_project(tmp_path, stage)

    return load


@pytest.mark.parametrize(
    ("text", "said"),
    [
        pytest.param("alarm_email = " + "[" * 2000, "is nested too deeply", id="nested"),
        ('alarm_email = "ops"', 'alarm_email: "ops" should look like'),
        ('email.from = "Acme"', 'email.from: "Acme" should look like'),
        ('email.providers = [{ type = "ses", region = "Ireland" }]', "email.providers.0.region: "),
        ('email.providers = [{ type = "ses" }, { type = "ses" }]', "email.providers: each must differ"),
        ('push.providers = [{ type = "sns", fcm_arn = "shop" }]', "push.providers.0.fcm_arn: "),
        ('cors_origins = ["app.example.com"]', "cors_origins.0: must be"),
        ('deploy.auth = "cognito"', "deploy.auth: "),
        ('deploy.domain = { name = "https://example.com/" }', "deploy.domain.name: "),
        ("deploy.warm.delivery.writes = 9000", '"delivery" should look like "deliveries"'),
        ("deploy.warm.deliveries.writes = 100", "deploy.warm.deliveries.writes: "),
    ],
)
def test_a_setting_that_aws_would_refuse_names_its_file_and_key(load, text, said):
    with pytest.raises(ProjectError, match=f"bellpull.toml: .*{re.escape(said)}"):
        load(text)


@pytest.mark.parametrize(
    ("title", "said"),
    [
        ('{ english = "Orders" }', '"english" must be a locale such as "en" or "de-DE"'),
        ("{ en = 7 }", 'must be a text, or a text for each locale, such as { en = "Orders" }'),
        ("7", 'must be a text, or a text for each locale, such as { en = "Orders" }'),
    ],
)
def test_a_bad_title_gets_one_error_that_names_the_cause(load, tmp_path, title, said):
    with pytest.raises(ProjectError) as raised:
        load(f'categories.a = {{ kind = "security", channels = ["inbox"], title = {title} }}')
    assert str(raised.value) == f"{tmp_path / 'bellpull.toml'}: categories.a.title: {said}"


@pytest.mark.parametrize("stage", ["data", "live-data", "eu-west-1", "Staging", "a_b", "x" * 17])
def test_a_stage_whose_name_cannot_name_its_resources_is_refused(load, stage):
    with pytest.raises(ProjectError, match="needs another name"):
        load(f"[stages.{stage}]", stage)


def test_a_mistyped_stage_is_refused_rather_than_deployed_without_its_guard(load):
    text = (
        'email.from = "a@example.com"\n[stages.staging]\nallow_recipients = []\nemail.identity = "existing"'
    )
    staging = load(text, "staging")
    assert (staging.allow_recipients, staging.email.identity, staging.email.domain) == (
        (),
        "existing",
        "example.com",
    )
    with pytest.raises(ProjectError, match=r"no \[stages.stagign\]"):
        load(text, "stagign")


@pytest.mark.parametrize(
    ("text", "workers"),
    [
        ("", 2),
        ("deploy.warm.deliveries.writes = 40_000", 20),
        ("deploy = { warm.deliveries.writes = 40_000, fan_out_write_share = 0.25 }", 10),
        ("deploy.fan_out_concurrency = 7", 7),
    ],
)
def test_fan_out_grows_with_the_writes_that_it_may_use(load, text, workers):
    assert load(text).shape.fan_out_concurrency == workers


def test_a_campaign_on_a_slow_provider_stays_under_its_lanes_age_alarm():
    shape = topology.Shape({"sms": 1}, fan_out_concurrency=10)
    assert topology.alarm_age(topology.lane("sms", "low"), shape) > 11 * topology.PAGE_SIZE
    assert topology.alarm_age(topology.lane("sms", "high"), shape) == 60


def test_every_setting_is_documented():
    page = (BUNDLE / "docs" / "configuration.md").read_text("utf-8")
    schema = Project.model_json_schema()
    keys = {key for section in (schema, *schema["$defs"].values()) for key in section["properties"]}
    assert [key for key in sorted(keys) if not re.search(rf"[`.\[\n]{key}\b", page)] == []
