"""From an empty account to delivered messages and an update, with the installed wheel and the real CDK.

The tests are the steps of one story, and run in order.
"""

import json
import socket
import stat
from dataclasses import replace

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from bellpull import topology
from bellpull.project import load_project
from rehearsal.commands import run
from rehearsal.deployment import CDK, PREFIX, STAGE, aws, bootstrapped, switch
from rehearsal.emulator import until

# The project's app, with a last resource in the data stack that cannot be created.
FAILING_APP = f"""
from aws_cdk import App, aws_lambda
from bellpull.cdk import Bellpull

app = App()
Bellpull(app, "Bellpull", stage="{STAGE}")
data = app.node.find_child("{PREFIX}-data")
made_first = data.node.children
failing = aws_lambda.CfnEventInvokeConfig(data, "Failing", function_name="missing", qualifier="1")
failing.node.add_dependency(*made_first)
app.synth()
"""


@pytest.fixture(scope="module")
def deployment(tmp_path_factory, lambda_python, from_wheel):
    with bootstrapped(tmp_path_factory, lambda_python, from_wheel) as deployment:
        yield deployment


def test_a_first_deploy_that_fails_after_making_the_tables_leaves_nothing_behind(deployment):
    (deployment.folder / "failing.py").write_text(FAILING_APP)
    said = deployment.cdk_deploy("--app", f"{deployment.tools / 'python'} failing.py", code=1)
    assert "Lambda function not found" in said
    (stack,) = aws("cloudformation").describe_stacks(StackName=f"{PREFIX}-data")["Stacks"]
    assert stack["StackStatus"] == "ROLLBACK_COMPLETE"
    assert aws("dynamodb").list_tables()["TableNames"] == []
    assert aws("secretsmanager").list_secrets()["SecretList"] == []


def test_the_next_try_succeeds_and_ends_with_the_data_protected(deployment):
    deployment.deploy()
    assert all(deployment.protections())
    deployment.key = deployment.bellpull("keys", "create", "rehearsal")


def test_only_a_key_that_was_made_opens_the_api(deployment):
    deployment.request("GET", "/v1/users/4821", key="bellpull-dev", status=401)
    deployment.request("PUT", "/v1/users/4821", {"name": "Sample User", "email": "sample@example.com"})
    deployment.request("POST", "/v1/users/4821/devices", {"platform": "fcm", "push_token": "sample-token"})


def test_an_email_and_a_push_travel_through_the_deployed_functions(deployment):
    deployment.arrived(deployment.send())
    (mail,) = deployment.emulator.mail()
    assert mail["To"] == ["sample@example.com"] and "8812" in mail["Subject"]
    assert deployment.emulator.log.read_text().count("platform-endpoint publish") == 1


def test_a_tenants_inbox_item_is_archived_and_marked_unread(deployment):
    inbox = "/v1/users/4821/inbox"
    deployment.send(tenant="acme", channels=["inbox"])
    (item,) = until("the item", lambda: deployment.request("GET", f"{inbox}?tenant=acme")["items"])
    deployment.request("POST", f"{inbox}/read-all?tenant=acme")
    for action in ("archive", "unread"):
        deployment.request("POST", f"{inbox}/{item['id']}/{action}")
    (archived,) = deployment.request("GET", f"{inbox}?archived=true&unread=true")["items"]
    assert archived == item | {"archived": True}
    assert deployment.request("GET", f"{inbox}/unread?archived=true&tenant=acme")["count"] == 1


def test_the_websocket_admits_only_a_valid_ticket(deployment):
    """Hints are not rehearsed: the functions cannot resolve the host name that ministack gives the API."""

    def open_socket(url):
        to_emulator = socket.create_connection(("127.0.0.1", deployment.emulator.port))
        return connect(url.replace("http", "ws", 1), sock=to_emulator)  # AWS gives wss, and ministack http

    url = deployment.request("POST", "/v1/users/listener/token", {})["live_url"]
    with pytest.raises(InvalidStatus):
        open_socket(url[:-2])
    with open_socket(url):
        person = aws("dynamodb").get_item(TableName=f"{PREFIX}-people", Key={"pk": {"S": "listener"}})
        assert len(json.loads(person["Item"]["doc"]["S"])["connections"]) == 1


def test_the_schedule_releases_a_message_from_its_timer(deployment):
    deployment.start_quiet_hours(4821)
    held = deployment.send()
    until("a timer for each channel", lambda: len(deployment.timers()) == 2)
    assert deployment.deliveries(held)["email"]["status"] == "delayed"

    deployment.end_quiet_hours(4821)
    deployment.arrived(held, 150)
    assert len(deployment.emulator.mail()) == 2 and not deployment.timers()


def test_the_emulator_really_holds_a_function_to_its_role(deployment):
    role = aws("lambda").get_function_configuration(FunctionName=f"{PREFIX}-api")["Role"].rpartition("/")[2]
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
        secret = aws("secretsmanager").get_secret_value(SecretId=f"{PREFIX}-signing")["SecretString"]
        return [secret, *(deployment.request("GET", f"/v1/users/4821{path}") for path in paths)]

    deployment.bellpull("keys", "rotate")
    before = stored()
    template = deployment.folder / "templates" / "order_shipped" / "v3" / "en.toml"
    template.write_text(template.read_text("utf-8").replace('subject = "', 'subject = "Updated: '), "utf-8")
    with (deployment.folder / "bellpull.toml").open("a") as config:
        config.write("deploy.warm.deliveries.writes = 8000\n")
    deployment.deploy()

    assert stored() == before and all(deployment.protections())
    deployment.emulator.rewind_streams()
    deployment.arrived(deployment.send())
    assert deployment.emulator.mail()[-1]["Subject"].startswith("Updated: ")


def test_verify_proves_all_but_the_receipts(deployment):
    report = deployment.verify("--skip", "receipts")  # ministack publishes no SES events
    assert report["ok"] and report["not_proved"] == ["delivery receipt", "bounce receipt"]


@pytest.mark.parametrize(("source", "stage"), [("-email-", "sender"), ("/stream/", "router")])
def test_verify_names_the_stage_whose_trigger_is_off(deployment, source, stage):
    switch(source, on=False)
    report = deployment.verify("--skip", "hold", "--wait", "15", code=1)
    switch(source, on=True)
    assert {step["stage"] for step in report["steps"] if step["state"] == "failed"} == {stage}


def test_each_handler_loads_from_the_layers_alone_and_compiles_nothing(deployment, lambda_python):
    out = deployment.folder / "cdk.out"
    (libraries,) = out.glob("libraries-*")
    shipped = [path for folder in (libraries, out / "core", out / "functions") for path in folder.rglob("*")]
    assert [path for path in shipped if not path.stat().st_mode & stat.S_IROTH] == []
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
    shape = replace(load_project(deployment.folder, STAGE).shape, webhooks=True)
    handlers = {f"functions.{function.folder}.handler" for function in topology.functions(shape)}
    run(lambda_python, "-I", "-S", "-B", "-c", script, *handlers, cwd=deployment.folder)


def test_a_broken_template_stops_a_deploy_with_its_file_and_line(deployment):
    template = deployment.folder / "templates" / "login_code" / "v1" / "en.toml"
    template.write_text('[sms]\nbody = "{{ code | shout }}"\n')
    assert "templates/login_code/v1/en.toml:2: error" in deployment.cdk("deploy", "--all", code=1)


def test_the_checkout_is_a_project_too(deployment, tmp_path):
    listed = run(CDK, "list", "--no-notices", "--output", tmp_path)
    assert listed.split() == ["bellpull-data", "bellpull"]
