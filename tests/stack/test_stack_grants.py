"""Each function's synthesized policy, compared with the calls that it made in the rest of the suite."""

import re
from fnmatch import fnmatchcase

import pytest

from tests.support.recording import recorded

PREFIX = "bellpull-local-"
SERVICES = {"sesv2": "ses", "pinpoint": "mobiletargeting", "pinpoint-sms-voice-v2": "sms-voice"}
BATCHES = {"SendMessageBatch", "DeleteMessageBatch", "ChangeMessageVisibilityBatch"}
STAGES = {"send": "send-.*", "route": "router.*|fan-out|due", "track": "webhook|receipts"}


def arn(service, resource):
    return f"arn:aws:{service}:us-east-1:123456789012:{resource}"


def needs(service, operation, named):
    """The action and resources that IAM checks. Providers' identifiers are those of everything.toml."""
    service = SERVICES.get(service, service)
    action = f"{service}:{operation.removesuffix('Batch') if operation in BATCHES else operation}"
    match action, named:
        case _, {"TableName": table, "IndexName": index}:
            resources = [f"table/{table}/index/{index}"]
        case _, {"TableName": table}:
            resources = [f"table/{table}"]
        case _, {"QueueUrl": url}:
            resources = [url.rpartition("/")[2]]
        case _, {"SecretId": name}:
            resources = [f"secret:{name}-AbCdEf"]
        case "s3:ListObjectVersions", {"Bucket": name}:
            return [("s3:ListBucketVersions", f"arn:aws:s3:::<{name}>")]
        case _, {"Bucket": name, "Version": True}:
            return [(f"{action}Version", f"arn:aws:s3:::<{name}>/a")]
        case "s3:GetObject", {"Bucket": name}:  # listing tells a missing file from a denial
            return [("s3:GetObject", f"arn:aws:s3:::<{name}>/a"), ("s3:ListBucket", f"arn:aws:s3:::<{name}>")]
        case _, {"Bucket": name}:
            return [(action, f"arn:aws:s3:::<{name}>/a")]
        case "ses:SendEmail", {"ConfigurationSetName": name}:
            action = "ses:SendRawEmail" if "Raw" in named else action
            resources = ["identity/xn--bcher-kva.example", f"configuration-set/{name}"]
        case "lambda:Invoke", _:
            return [("lambda:InvokeFunction", arn("lambda", f"function:{PREFIX}live"))]
        case "apigatewaymanagementapi:PostToConnection" | "apigatewaymanagementapi:DeleteConnection", _:
            route = f"<WebSocket>/live/{'POST' if 'Post' in action else 'DELETE'}/@connections/1"
            return [("execute-api:ManageConnections", arn("execute-api", route))]
        case "sns:Publish", {"Platform": platform}:
            resources = [f"endpoint/{platform.removesuffix('_SANDBOX')}/shop/1"]
        case "sns:Publish", _:
            return [(action, "*"), ("sms-voice:SendTextMessage", "*")]
        case "sns:GetSMSAttributes", _:
            return [(action, "*"), ("sms-voice:DescribeSpendLimits", "*")]
        case "sns:CheckIfPhoneNumberIsOptedOut", _:
            return [(action, "*"), ("sms-voice:DescribeOptedOutNumbers", "*")]
        case "mobiletargeting:SendMessages", _:
            resources = ["apps/shop/messages"]
        case "sms-voice:SendTextMessage", _:
            resources = ["phone-number/phone-1"]
        case _:
            return [(action, "*")]
    return [(action, arn(service, resource)) for resource in resources]


def listed(value):
    return value if isinstance(value, list) else [value]


@pytest.fixture(scope="module")
def granted(everything):
    """(function, action, pattern of resources), and whether Lambda itself uses it in the function's name."""
    roles, queues = everything.resources("IAM::Role"), everything.resources("SQS::Queue")
    mappings = everything.resources("Lambda::EventSourceMapping").values()
    assert not everything.resources("IAM::Policy")
    found = {}
    for name, function in everything.resources("Lambda::Function").items():
        role = roles[function["Role"].strip("<>")]
        assert "ManagedPolicyArns" not in role
        sources = [
            each["EventSourceArn"].strip("<>") for each in mappings if each["FunctionName"] == f"<{name}>"
        ]
        polled = {arn("sqs", queues[source]["QueueName"]) for source in sources if source in queues}
        for statement in (
            each for policy in role["Policies"] for each in policy["PolicyDocument"]["Statement"]
        ):
            for action in listed(statement["Action"]):
                for resource in listed(statement.get("Resource", "*")):
                    by_lambda = (
                        re.match(
                            r"logs:|dynamodb:(ListStreams|DescribeStream|GetRecords|GetShardIterator)", action
                        )
                        or "failed-batches" in resource
                        or (resource in polled and re.search("Receive|Delete|GetQueue", action))
                    )
                    found[function["FunctionName"].removeprefix(PREFIX), action, resource] = bool(by_lambda)
    return found


@pytest.fixture(scope="module")
def used():
    return {(function, *need) for function, *call in recorded("call") for need in needs(*call)}


def covers(grant, use):
    return grant[:2] == use[:2] and fnmatchcase(use[2], grant[2])


def test_every_call_that_a_function_makes_is_granted_to_it(granted, used):
    denied = {" ".join(use) for use in used if not any(covers(grant, use) for grant in granted)}
    assert not denied, "\n".join(sorted(denied))


def kind(grant):
    """Functions that run the same stage count as one, as do all lanes, and all dead-letter queues."""
    function, action, resource = grant
    # The same code writes one item with PutItem, and several with statements.
    action = re.sub("PartiQL(Insert|Update)", "PutItem", action)
    if action.startswith(("dynamodb", "lambda", "sqs", "secretsmanager", "sns:GetEndpoint")):
        function = next((stage for stage, names in STAGES.items() if re.fullmatch(names, function)), function)
    resource = resource.partition(":123456789012:")[2].replace(PREFIX, "") or resource
    for pattern, name in (
        (".*-dead.*", "dead letters"),
        (r".*\.fifo", "a lane"),
        ("(app|endpoint)/.*", "a device"),
    ):
        resource = name if re.fullmatch(pattern, resource) else resource
    return f"{function} {action} {resource}"


def test_every_grant_is_used(granted, used):
    exercised = {kind(grant) for grant in granted if any(covers(grant, use) for use in used)}
    unused = {kind(grant) for grant, by_lambda in granted.items() if not by_lambda} - exercised
    assert not unused, "\n".join(sorted(unused))


def test_no_action_has_a_wildcard(granted):
    assert [grant for grant in granted if "*" in grant[1]] == []


def test_texts_through_sns_may_go_on_to_end_user_messaging_and_to_no_topic(starter):
    policies = [each for role in starter.resources("IAM::Role").values() for each in role["Policies"]]
    statements = [each for policy in policies for each in policy["PolicyDocument"]["Statement"]]
    (passed_on,) = (each for each in statements if each["Action"] == "sms-voice:SendTextMessage")
    assert passed_on["Condition"] == {"StringEquals": {"aws:CalledViaLast": "sns.amazonaws.com"}}
    (publish,) = (each for each in statements if each["Action"] == "sns:Publish")
    assert publish["NotResource"] == "arn:aws:sns:*:*:*"
