"""The stack, and the account's limits on it."""

from collections.abc import Iterator
from functools import partial

from bellpull import topology
from bellpull.channels.sms.spec import SMS
from bellpull.cli.account import Account
from bellpull.cli.checkup.finding import Check, Verdict, bellpull_command, command, more_quota, verdict
from bellpull.cli.checkup.templates import conflicts
from bellpull.cli.dead_letters import dead_letters
from bellpull.project import Project

_DEPLOYED = ("CREATE_COMPLETE", "UPDATE_COMPLETE")


def checks(account: Account, project: Project) -> Iterator[Check]:
    yield "configuration", partial(_configuration, project)
    yield "stack", partial(_stack, account)
    yield "Lambda", partial(_concurrency, account, project)
    if project.deploy.warm:
        yield "DynamoDB", partial(_table_limits, account, project)
    if project.deploy.delivery_logs:
        yield "delivery logs", partial(_log_groups, account, project)
    if account.stack:
        yield "API keys", partial(_keys, account)
        yield "receipts", partial(_webhook, account)
        yield "alarms", partial(_alarms, account)
        yield "templates", partial(conflicts, account)
        yield "dead letters", partial(_dead_letters, account)


def _configuration(project: Project) -> Iterator[Verdict]:
    for channel, needs in project.left_out.items():
        yield "warning", f"The {channel} channel is left out.", f"In bellpull.toml, {needs}."
    if project.deployed(SMS.name) and not project.sms.countries:
        yield "problem", "No SMS can leave, as no country is allowed.", "List them in [sms] countries."


def _stack(account: Account) -> Iterator[Verdict]:
    status = account.stack["StackStatus"] if account.stack else "not deployed"
    detail = f"{account.prefix} in account {account.settings.account}, region {account.region}, is {status}."
    deploy = "npx aws-cdk deploy --all" + (f" -c stage={account.stage}" if account.stage else "")
    yield verdict(status in _DEPLOYED, detail, detail, f"Deploy it:\n{deploy}")


def _concurrency(account: Account, project: Project) -> Iterator[Verdict]:
    needed = topology.most_at_once(project.shape)
    limits = account.aws.client("lambda").get_account_settings()["AccountLimit"]
    free, total = limits["UnreservedConcurrentExecutions"], limits["ConcurrentExecutions"]
    detail = f"{free} functions may run at once, and a busy deployment runs {needed}."
    cure = "Ask for more:" + more_quota(
        "lambda", "L-B99A9384", max(total - free + needed, 1000), account.region
    )
    yield verdict(free >= needed, detail, f"{detail} Urgent messages can wait behind bulk.", cure)
    # No API gives the memory quota. AWS reduces it for the same new accounts whose concurrency it reduces.
    deployed = account.stack and account.stack["StackStatus"] in _DEPLOYED
    if total < 1000 and project.deploy.max_memory > 512 and not deployed:
        yield (
            "warning",
            "This account has reduced Lambda quotas, and may allow a function only 512 MB.",
            "If the deploy fails on MemorySize, set max_memory = 512 under [deploy] and run it again.",
        )


def _table_limits(account: Account, project: Project) -> Iterator[Verdict]:
    limits = account.aws.client("dynamodb").describe_limits()
    warm = project.deploy.warm.values()
    for kind, code, wanted in (
        ("Read", "L-CF0CBE56", max(each.reads for each in warm)),
        ("Write", "L-AB614373", max(each.writes for each in warm)),
    ):
        allowed = limits[f"TableMax{kind}CapacityUnits"]
        detail = f"[deploy.warm] asks for {wanted} {kind.lower()}s a second, and a table may have {allowed}."
        cure = "Ask for more:" + more_quota("dynamodb", code, wanted, account.region)
        yield verdict(wanted <= allowed, detail, detail, cure)


def _log_groups(account: Account, project: Project) -> Iterator[Verdict]:
    listed = account.pages("logs", "describe_log_groups", "logGroups", logGroupNamePrefix="sns/")
    wanted = project.delivery_log_groups(account.region, account.settings.account)
    missing = sorted(set(wanted) - {group["logGroupName"] for group in listed})
    making = "".join(
        command("logs create-log-group", account.region, log_group_name=name) for name in missing
    )
    fault = "A deploy fails until SNS's log groups exist."
    yield verdict(not missing, "SNS's log groups exist.", fault, f"Make them:{making}")


def _keys(account: Account) -> Iterator[Verdict]:
    cure = "Make one:" + bellpull_command(account, "keys create backend")
    yield verdict(account.store.api_keys.all(), "There is a key.", "There is no key yet.", cure, "warning")


def _subscribers(account: Account, topic: str) -> list[str]:
    """The protocols of its confirmed subscriptions."""
    listed = account.pages(
        "sns", "list_subscriptions_by_topic", "Subscriptions", TopicArn=account.topic_arn(topic)
    )
    return [each["Protocol"] for each in listed if each["SubscriptionArn"].startswith("arn:")]


def _webhook(account: Account) -> Iterator[Verdict]:
    api = account.outputs.get("Endpoint", "")
    cure = "Have SNS ask it again:" + command(
        "sns subscribe",
        account.region,
        topic_arn=account.topic_arn(topology.CALLBACK_TOPIC),
        protocol="https",
        notification_endpoint=api + topology.CALLBACK_PATH,
    )
    fault = "The webhook has not confirmed its subscription, so bounces and deliveries go unheard."
    confirmed = "https" in _subscribers(account, topology.CALLBACK_TOPIC)
    yield verdict(confirmed, "The webhook is subscribed.", fault, cure)


def _alarms(account: Account) -> Iterator[Verdict]:
    cure = "Set alarm_email in bellpull.toml, deploy, and follow the link in the mail from AWS."
    subscribers = _subscribers(account, topology.ALARM_TOPIC)
    yield verdict(subscribers, "Someone is subscribed.", "Nobody would hear an alarm.", cure, "warning")
    asked = {"ActionPrefix": account.topic_arn(topology.ALARM_TOPIC), "StateValue": "ALARM"}
    for alarm in account.pages("cloudwatch", "describe_alarms", "MetricAlarms", **asked):
        yield "problem", f"{alarm['AlarmName']} is ringing.", alarm.get("AlarmDescription", "")


def _dead_letters(account: Account) -> Iterator[Verdict]:
    waiting = sum(source.count() for source in dead_letters(account).values())
    cure = "See what they are:" + bellpull_command(account, "dlq list")
    yield verdict(not waiting, "There are none.", f"{waiting} wait to be sent again.", cure)
