"""From an empty account to delivered messages and an update, with the installed wheel and the real CDK.

The tests are the steps of one story, and run in order.
"""

import json
import platform
import sys
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import boto3
import pytest
import urllib3

from bellpull import topology
from bellpull.paths import BUNDLE
from bellpull.project import load_project
from rehearsal.commands import run
from rehearsal.emulator import Emulator, until

CDK = BUNDLE / "node_modules" / ".bin" / "cdk"
STAGE = "rehearsal"
ORDER = {"user_id": 4821, "category": "order_shipped", "data": {"order_id": 8812, "carrier": "UPS"}}
OVERRIDES = """
[stages.rehearsal]
allow_recipients = ["*@example.com"]
deploy.architecture = "{architecture}"
push = {{ providers = [{{ type = "sns", fcm_arn = "{application}" }}] }}
"""


def aws(service):
    return boto3.client(service, "us-east-1")


class Deployment:
    def __init__(self, emulator, tools, folder):
        self.emulator = emulator
        self.tools = tools
        self.folder = folder
        self.key = None

    def cdk(self, *words, **options):
        return run(CDK, *words, "--no-notices", "-c", f"stage={STAGE}", cwd=self.folder, **options)

    def deploy(self):
        self.emulator.start(enforce_iam=False)
        self.cdk("deploy", "--all", "--require-approval", "never", "--progress", "errors-only")
        self.emulator.start(enforce_iam=True)

    def bellpull(self, *words):
        return json.loads(run(self.tools / "bellpull", *words, "--stage", STAGE, "--json", cwd=self.folder))

    def request(self, method, path, body=None, status=200, key=None):
        headers = {
            "Host": urlsplit(self.key["url"]).netloc,
            "Authorization": f"Bearer {key or self.key['key']}",
        }
        reply = urllib3.request(method, self.emulator.url + path, json=body, headers=headers, timeout=60)
        assert reply.status // 100 == status // 100, reply.data
        return reply.json()

    def send(self, **changes):
        return self.request("POST", "/v1/notifications", ORDER | changes)["notification_id"]

    def deliveries(self, notification_id):
        found = self.request("GET", f"/v1/notifications/{notification_id}")["deliveries"]
        return {delivery["channel"]: delivery for delivery in found}

    def arrived(self, notification_id, seconds=90):
        def look():
            found = self.deliveries(notification_id)
            assert not [each["last_error"] for each in found.values() if each["last_error"]]
            statuses = {channel: each["status"] for channel, each in found.items()}
            return statuses == {"email": "sent", "push": "sent", "inbox": "sent"} and found

        return until(f"{notification_id} to be sent", look, seconds)


@pytest.fixture(scope="module")
def deployment(tmp_path_factory, environment, lambda_python, from_wheel):
    emulator = Emulator(tmp_path_factory.mktemp("ministack"), lambda_python)
    environment.setenv("AWS_ENDPOINT_URL", emulator.url)
    folder = tmp_path_factory.mktemp("project")
    run(from_wheel / "bellpull", "init", cwd=folder)
    try:
        emulator.start(enforce_iam=False)
        application = aws("sns").create_platform_application(
            Name="shop", Platform="GCM", Attributes={"PlatformCredential": "sample"}
        )["PlatformApplicationArn"]
        # The emulator runs the functions on this machine's processor.
        architecture = "arm64" if platform.machine() in ("aarch64", "arm64") else "x86_64"
        with (folder / "bellpull.toml").open("a") as config:
            config.write(OVERRIDES.format(architecture=architecture, application=application))
        deployment = Deployment(emulator, from_wheel, folder)
        deployment.cdk("bootstrap")
        deployment.deploy()
        deployment.key = deployment.bellpull("keys", "create", "rehearsal")
        yield deployment
    finally:
        emulator.stop()
        print(f"ministack's log: {emulator.log}", file=sys.stderr)


def test_only_a_key_that_was_made_opens_the_api(deployment):
    deployment.request("GET", "/v1/users/4821", key="bellpull-dev", status=401)
    deployment.request("PUT", "/v1/users/4821", {"name": "Sample User", "email": "sample@example.com"})
    deployment.request("POST", "/v1/users/4821/devices", {"platform": "fcm", "push_token": "sample-token"})


def test_an_email_and_a_push_travel_through_the_deployed_functions(deployment):
    deployment.arrived(deployment.send())
    (mail,) = deployment.emulator.mail()
    assert mail["To"] == ["sample@example.com"] and "8812" in mail["Subject"]
    assert deployment.emulator.log.read_text().count("platform-endpoint publish") == 1


def test_the_schedule_releases_a_message_from_its_timer(deployment):
    start, end = (f"{datetime.now(UTC) + timedelta(hours=hours):%H:%M}" for hours in (-1, 1))
    deployment.request("PUT", "/v1/users/4821/preferences", {"quiet_hours": {"start": start, "end": end}})
    held = deployment.send()
    dynamodb, table = aws("dynamodb"), f"bellpull-{STAGE}-timers"

    def timers():
        return dynamodb.scan(TableName=table)["Items"]

    until("a timer for each channel", lambda: len(timers()) == 2)
    assert deployment.deliveries(held)["email"]["status"] == "delayed"

    # Only long waits use a timer, so the hour is skipped: the window ends, and the timers fall due.
    deployment.request("PUT", "/v1/users/4821/preferences", {})
    for timer in timers():
        dynamodb.delete_item(TableName=table, Key={"pk": timer["pk"], "sk": timer["sk"]})
        due_now = {"S": f"{int(time.time())}{timer['sk']['S'][10:]}"}
        dynamodb.put_item(TableName=table, Item=timer | {"sk": due_now})
    deployment.arrived(held, 150)
    assert len(deployment.emulator.mail()) == 2 and not timers()


def test_the_emulator_really_holds_a_function_to_its_role(deployment):
    role = (
        aws("lambda")
        .get_function_configuration(FunctionName=f"bellpull-{STAGE}-api")["Role"]
        .rpartition("/")[2]
    )
    denial = {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Deny", "Action": "dynamodb:*", "Resource": "*"}],
    }
    aws("iam").put_role_policy(RoleName=role, PolicyName="denial", PolicyDocument=json.dumps(denial))
    deployment.request("GET", "/v1/users/4821", status=500)
    aws("iam").delete_role_policy(RoleName=role, PolicyName="denial")
    deployment.request("GET", "/v1/users/4821")


def test_nothing_was_given_up(deployment):
    assert deployment.bellpull("dlq", "list") == {"items": []}


def test_an_update_leaves_the_data_intact(deployment):
    def stored():
        paths = ("", "/devices", "/deliveries", "/inbox")
        secret = aws("secretsmanager").get_secret_value(SecretId=f"bellpull-{STAGE}-signing")["SecretString"]
        return [secret, *(deployment.request("GET", f"/v1/users/4821{path}") for path in paths)]

    deployment.bellpull("keys", "rotate")
    before = stored()
    template = deployment.folder / "templates" / "order_shipped" / "v3" / "en.toml"
    template.write_text(template.read_text("utf-8").replace('subject = "', 'subject = "Updated: '), "utf-8")
    with (deployment.folder / "bellpull.toml").open("a") as config:
        config.write("deploy.warm.deliveries.writes = 8000\n")
    deployment.deploy()

    assert stored() == before
    deployment.emulator.rewind_streams()
    deployment.arrived(deployment.send())
    assert deployment.emulator.mail()[-1]["Subject"].startswith("Updated: ")


def test_each_handler_loads_from_the_layers_alone_and_compiles_nothing(deployment, lambda_python):
    out = deployment.folder / "cdk.out"
    (libraries,) = out.glob("libraries-*")
    assert not [
        *libraries.glob("python/moto"),
        *out.glob("core/python/bellpull/cli"),
        *libraries.glob("python/botocore/data/ec2"),
    ]
    script = f"""
import importlib, importlib.machinery, pkgutil, sys
sys.path[:0] = {[str(path) for path in (out / "functions", out / "core/python", libraries / "python")]}
compile_source = importlib.machinery.SourceFileLoader.source_to_code
def refuse(loader, data, path, **options):
    assert not path.startswith({str(out)!r}), f"{{path}} has no .pyc"
    return compile_source(loader, data, path, **options)
importlib.machinery.SourceFileLoader.source_to_code = refuse
import bellpull
for name in [each.name for each in pkgutil.walk_packages(bellpull.__path__, "bellpull.")] + sys.argv[1:]:
    importlib.import_module(name)
"""
    shape = topology.Shape(load_project(deployment.folder, STAGE).shape.rates, webhooks=True)
    handlers = {f"functions.{function.folder}.handler" for function in topology.functions(shape)}
    run(lambda_python, "-I", "-S", "-B", "-c", script, *handlers, cwd=deployment.folder)


def test_a_broken_template_stops_a_deploy_with_its_file_and_line(deployment):
    template = deployment.folder / "templates" / "login_code" / "v1" / "en.toml"
    template.write_text('[sms]\nbody = "{{ code | shout }}"\n')
    assert "templates/login_code/v1/en.toml:2: error" in deployment.cdk("deploy", "--all", code=1)


def test_the_checkout_is_a_project_too(deployment, tmp_path):
    listed = run(CDK, "list", "--no-notices", "--output", tmp_path)
    assert listed.split() == ["bellpull-data", "bellpull"]
