"""A failed first deploy can be run again, and a deployment that has its protections never loses them."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from botocore.client import BaseClient
from botocore.exceptions import EndpointConnectionError
from botocore.validate import validate_parameters

from bellpull.paths import STARTER
from bellpull.project import load_project
from infra.account import AccountState, look_up
from infra.data import protection_handler
from tests.stack.conftest import synthesize
from tests.support.harness import aws_error

ACCOUNT = "123456789012"


@pytest.fixture
def aws(monkeypatch):
    """Answers each call from `replies`, by its operation and stack, after checking it against its model."""
    fake = SimpleNamespace(calls=[], replies={("GetCallerIdentity", None): {"Account": ACCOUNT}})

    def answer(client, operation, asked):
        validate_parameters(asked, client.meta.service_model.operation_model(operation).input_shape)
        fake.calls.append((operation, asked))
        missing = aws_error("ValidationError")
        missing.args = ("Stack with id bellpull does not exist",)
        reply = fake.replies.get(
            (operation, asked.get("StackName")), missing if "Describe" in operation else {}
        )
        if isinstance(reply, Exception):
            raise reply
        return reply

    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setattr(BaseClient, "_make_api_call", answer)
    return fake


def stack(status, protected=False):
    return {"Stacks": [{"StackStatus": status, "EnableTerminationProtection": protected}]}


def test_nothing_stops_a_first_deploy_from_rolling_back_whole(first_deploy):
    assert not first_deploy.protected
    resources = [
        each for template in first_deploy.templates.values() for each in template["Resources"].values()
    ]
    assert {each.get("DeletionPolicy", "Delete") for each in resources} == {"Delete", "RetainExceptOnCreate"}
    assert not any(
        "DeletionProtectionEnabled" in each for each in first_deploy.resources("DynamoDB::Table").values()
    )
    # A function that could create its log group would do so again after the rollback had deleted it.
    assert "CreateLogGroup" not in json.dumps(first_deploy.templates)


def test_a_first_deploy_switches_the_protections_on_last(first_deploy):
    resources = first_deploy.templates["bellpull"]["Resources"]
    last = resources["Protection"]
    assert set(last["DependsOn"]) == {name for name in resources if not name.startswith("Protection")}
    assert last["Properties"]["Stack"] == "bellpull-data"
    tables = first_deploy.resources("DynamoDB::Table").values()
    assert last["Properties"]["Tables"] == [each["TableName"] for each in tables]


def test_any_other_deploy_declares_the_protections(starter):
    assert starter.protected == {"bellpull-data"}
    assert not starter.resources("CloudFormation::CustomResource")


@pytest.mark.parametrize(
    ("described", "first"),
    [
        (None, True),
        (stack("ROLLBACK_COMPLETE"), True),
        (stack("REVIEW_IN_PROGRESS"), True),
        (stack("CREATE_COMPLETE"), False),  # the service's stack failed, so this deploy protects the data
        (stack("CREATE_COMPLETE", True), False),
        (stack("UPDATE_ROLLBACK_COMPLETE", True), False),
        (stack("CREATE_FAILED", True), False),
        (aws_error("AccessDenied"), False),
        (aws_error("ValidationError"), False),
        (EndpointConnectionError(endpoint_url="https://example.com"), False),
    ],
)
def test_a_deploy_is_the_first_only_if_the_data_stack_is_known_never_to_have_been_made(aws, described, first):
    if described:
        aws.replies["DescribeStacks", "bellpull-data"] = described
    state = look_up("bellpull", ACCOUNT, "us-east-1")
    assert (state.first_deploy, bool(state.lookup_error)) == (first, isinstance(described, Exception))


def test_credentials_for_another_account_prove_nothing(aws):
    state = look_up("bellpull", "111122223333", "us-east-1")
    assert not state.first_deploy and ACCOUNT in state.lookup_error
    assert look_up("bellpull", None, "us-east-1") == AccountState() and len(aws.calls) == 1


def test_the_vapid_secret_stays_in_its_stack_when_the_web_provider_is_removed(aws, everything):
    # Imported here, as in conftest.py: loading CDK starts Node, which takes seconds.
    from aws_cdk import App
    from aws_cdk.assertions import Template

    from infra.data.stack import DataStack
    from infra.target import DeployTarget

    def secrets(template):
        return {name for name, each in template["Resources"].items() if each["Type"].endswith("::Secret")}

    (deployed,) = (secrets(each) for name, each in everything.templates.items() if name.endswith("-data"))
    arn = f"arn:aws:secretsmanager:us-east-1:{ACCOUNT}:secret:bellpull-vapid-AbCdEf"
    listed = [{"ResourceType": "AWS::SecretsManager::Secret", "PhysicalResourceId": arn}]
    aws.replies["DescribeStacks", "bellpull-data"] = stack("UPDATE_COMPLETE", True)
    aws.replies["ListStackResources", "bellpull-data"] = {"StackResourceSummaries": listed}
    target = DeployTarget(
        load_project(STARTER), "", "us-east-1", ACCOUNT, look_up("bellpull", ACCOUNT, "us-east-1")
    )
    assert not target.project.shape.key_pairs
    assert secrets(Template.from_stack(DataStack(App(), target)).to_json()) == deployed


def test_statistics_and_webhooks_that_are_added_later_make_no_dead_letters_of_the_backlog(aws, tmp_path):
    router = {"ResourceType": "AWS::Lambda::Function", "PhysicalResourceId": "bellpull-router"}
    aws.replies |= {
        ("DescribeStacks", name): stack("CREATE_COMPLETE") for name in ("bellpull", "bellpull-data")
    }
    aws.replies["ListStackResources", "bellpull"] = {"StackResourceSummaries": [router]}
    functions = look_up("bellpull", ACCOUNT, "us-east-1").functions
    assert functions == {"bellpull-router"}
    shutil.copy(Path(__file__).with_name("everything.toml"), tmp_path / "bellpull.toml")
    mappings = synthesize(tmp_path, tmp_path, "", ACCOUNT, functions=functions).resources(
        "Lambda::EventSourceMapping"
    )
    unlimited = [name for name, each in mappings.items() if each.get("MaximumRecordAgeInSeconds") == -1]
    assert unlimited == [
        "FunctionsStatisticsCountedTriggerD6BAB8E0",
        "FunctionsStatusFeedChangesTriggerF87940F5",
    ]


@pytest.mark.parametrize(
    ("project", "name"),
    [
        ("starter", "FunctionsRouterUrgentTrigger5C405D18"),
        ("starter", "FunctionsRouterRestTrigger548D08B1"),
        ("everything", "FunctionsStatusFeedChangesTriggerF87940F5"),
    ],
)
def test_the_stream_mappings_of_0_1_0_are_updated_in_place(request, project, name):
    mapping = request.getfixturevalue(project).resources("Lambda::EventSourceMapping")[name]
    assert mapping["StartingPosition"] == "TRIM_HORIZON"  # a change to it replaces the mapping


@pytest.mark.parametrize(
    ("kind", "failure", "calls", "status"),
    [
        ("Create", None, 3, "SUCCESS"),
        ("Delete", None, 0, "SUCCESS"),
        ("Create", aws_error("AccessDenied"), 1, "FAILED"),
    ],
)
def test_the_custom_resource_only_ever_protects_and_always_replies(
    aws, monkeypatch, kind, failure, calls, status
):
    replies = []
    monkeypatch.setattr(
        protection_handler,
        "urlopen",
        lambda request, timeout: replies.append(json.loads(request.data)) or SimpleNamespace(close=list),
    )
    aws.replies["UpdateTable", None] = failure or {}
    event = {"StackId": "s", "RequestId": "r", "LogicalResourceId": "l", "ResponseURL": "https://example.com"}
    properties = {"Stack": "bellpull-data", "Tables": ["one", "two"]}
    protection_handler.handler(event | {"RequestType": kind, "ResourceProperties": properties}, None)
    assert [each["Status"] for each in replies] == [status]
    assert [True in asked.values() for _, asked in aws.calls] == [True] * calls
