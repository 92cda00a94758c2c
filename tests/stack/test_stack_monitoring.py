import json
import re

import pytest

from bellpull import topology
from bellpull.costs.bill import standing_costs
from bellpull.paths import BUNDLE
from tests.support.recording import recorded


def alarm_metrics(alarm):
    stats = [each["MetricStat"]["Metric"] for each in alarm.get("Metrics", ()) if "MetricStat" in each]
    for metric in stats or [alarm]:
        dimensions = {each["Name"]: each["Value"] for each in metric.get("Dimensions", ())}
        yield metric["Namespace"], metric["MetricName"], dimensions


def dashboard_metrics(synthesized):
    """A dimension that a search leaves open has the value None."""
    (dashboard,) = synthesized.resources("CloudWatch::Dashboard").values()
    for widget in json.loads(dashboard["DashboardBody"])["widgets"]:
        for line in widget["properties"].get("metrics", ()):
            if isinstance(line[0], str):
                namespace, name, *pairs = (each for each in line if isinstance(each, str))
                yield namespace, name, dict(zip(pairs[::2], pairs[1::2], strict=True))
            elif schema := re.match(r"SEARCH\('\{(.*?)\}", line[0]["expression"]):
                namespace, *dimensions = schema[1].split(",")
                fixed = dict(re.findall(r'(\w+)="(.*?)"', line[0]["expression"]))
                yield namespace, fixed["MetricName"], {name: fixed.get(name) for name in dimensions}


def watched(synthesized):
    return [
        *dashboard_metrics(synthesized),
        *(m for a in synthesized.alarms().values() for m in alarm_metrics(a)),
    ]


def test_each_watched_metric_is_one_that_the_functions_emit_with_the_same_dimensions(everything):
    emitted = recorded("metric")

    def is_emitted(namespace, name, wanted):
        shaped = [
            each for *what, each in emitted if what == [namespace, name] and each.keys() == wanted.keys()
        ]
        # A value need only have been seen on some metric: not every channel fails in some test.
        seen = {pair for *_, each in emitted for pair in each.items()}
        return shaped and all(value is None or (key, value) in seen for key, value in wanted.items())

    ours = [metric for metric in watched(everything) if not metric[0].startswith("AWS/")]
    assert {name for _, name, _ in ours} == {name for _, name, _ in emitted}
    assert [metric for metric in ours if not is_emitted(*metric)] == []


def test_watched_queues_and_functions_are_deployed(either):
    for kind, dimension in (("SQS::Queue", "QueueName"), ("Lambda::Function", "FunctionName")):
        named = {dimensions[dimension] for *_, dimensions in watched(either) if dimension in dimensions}
        assert named and named <= {each[dimension] for each in either.resources(kind).values()}


def test_each_queue_has_its_alarms(everything):
    for queue in topology.queues(everything.project.shape):
        assert everything.alarms()[f"bellpull-local-queue-age-{queue.stem}"]["Threshold"] >= queue.alarm_age
        assert everything.alarms()[f"bellpull-local-dead-letters-{queue.stem}"]["Threshold"] == 0


def test_each_alarm_tells_the_topic_and_names_its_section_of_the_runbook(everything):
    headings = re.findall(r"^## (.+)", (BUNDLE / "docs" / "runbook.md").read_text("utf-8"), re.MULTILINE)
    composites = everything.resources("CloudWatch::CompositeAlarm").values()
    for name, alarm in [*everything.resources("CloudWatch::Alarm").items(), *enumerate(composites)]:
        section = alarm["AlarmDescription"].partition("docs/runbook.md#")[2]
        assert section in [heading.lower().replace(" ", "-") for heading in headings]
        (telling,) = [each for each in composites if f'ALARM("<{name}>")' in each["AlarmRule"]] or [alarm]
        assert [action[:12] for action in telling["AlarmActions"]] == ["<AlarmsTopic"]


def test_ses_reputation_is_watched_in_each_region_that_sends(everything):
    for stack in ("bellpull-local", "bellpull-local-eu-west-1"):
        alarms = everything.resources("CloudWatch::Alarm", stack).values()
        rates = {each["MetricName"] for each in alarms if each.get("Namespace") == "AWS/SES"}
        assert rates == {"Reputation.BounceRate", "Reputation.ComplaintRate"}
        assert {each["TreatMissingData"] for each in alarms if each.get("MetricName") in rates} == {"ignore"}
        assert everything.resources("SNS::Subscription", stack)["AlarmEmail"]["Endpoint"] == "ops@example.com"
    (dashboard,) = everything.resources("CloudWatch::Dashboard").values()
    graphs = (each["properties"] for each in json.loads(dashboard["DashboardBody"])["widgets"])
    (bounces,) = (each["metrics"] for each in graphs if each["title"].startswith("SES bounce"))
    assert [line[-1].get("region", "us-east-1") for line in bounces] == ["eu-west-1", "us-east-1"]


def test_only_the_tick_and_the_heartbeats_ring_in_silence(either):
    ringing = [name for name, alarm in either.alarms().items() if alarm["TreatMissingData"] == "breaching"]
    short = {re.sub("^bellpull(-local)?-", "", name) for name in ringing}
    assert short == {"missing-tick", "heartbeat-urgent", "heartbeat-rest"}


def test_a_new_heartbeat_alarm_notifies_nobody_before_its_first_data(starter):
    (composite,) = starter.resources("CloudWatch::CompositeAlarm").values()
    assert composite["ActionsSuppressorWaitPeriod"] >= 300
    for reader in topology.HEARTBEAT_PRIORITIES:
        assert "AlarmActions" not in starter.alarms()[f"bellpull-heartbeat-{reader}"]


def test_a_failed_stream_batch_is_counted_from_the_buckets_events(starter):
    (bucket,) = (each for name, each in starter.resources("S3::Bucket").items() if name.startswith("Failed"))
    assert bucket["NotificationConfiguration"] == {"EventBridgeConfiguration": {"EventBridgeEnabled": True}}
    (rule,) = starter.resources("Events::Rule").values()
    assert rule["EventPattern"]["detail"] == {"bucket": {"name": ["<bellpull-failed-batches>"]}}
    queue = starter.resources("SQS::Queue")[rule["Targets"][0]["Arn"].strip("<>")]
    ((namespace, _, dimensions),) = alarm_metrics(starter.alarms()["bellpull-dead-letters-stream"])
    assert (namespace, dimensions) == ("AWS/SQS", {"QueueName": queue["QueueName"]})


def idle_cost(synthesized):
    """Dollars a month at us-east-1's list prices, with no free tier."""
    millions_of_minutes = 730 * 60 / 1e6
    queues = synthesized.resources("SQS::Queue")
    sources = (
        each["EventSourceArn"] for each in synthesized.resources("Lambda::EventSourceMapping").values()
    )
    polled = [queues[name] for source in sources if (name := source.strip("<>")) in queues]
    (tick,) = (
        f for f in synthesized.resources("Lambda::Function").values() if f["FunctionName"].endswith("tick")
    )
    reads = topology.TIMER_SHARDS / 2 + 1  # each shard of timers, and the live release
    # Scheduler, the request, an assumed half second and kilobyte of logs, and those reads.
    a_tick = 1.00 + 0.20 + 13.3 * tick["MemorySize"] / 1024 * 0.5 + 0.50 + 0.125 * reads
    drain_minutes = topology.unused_lanes(synthesized.project.shape).values()
    a_tick += sum(0.50 / minutes for minutes in drain_minutes)  # a receive from each lane, that often
    # Two writes, three SQS calls, and two invocations of an assumed 50 ms at 1 GB with 0.7 KB of logs each.
    a_heartbeat = 2 * 0.625 + 3 * 0.50 + 2 * (0.20 + 13.3 * 0.05 + 0.35)
    return {
        "heartbeats and their metrics": len(topology.HEARTBEAT_PRIORITIES)
        * (a_heartbeat * millions_of_minutes + 0.30),
        "composite alarms": 0.50 * len(synthesized.resources("CloudWatch::CompositeAlarm")),
        "dashboard": 3.00 * len(synthesized.resources("CloudWatch::Dashboard")),
        "alarms": 0.10 * sum(len(list(alarm_metrics(alarm))) for alarm in synthesized.alarms().values()),
        "secrets": 0.40 * len(synthesized.resources("SecretsManager::Secret")),
        # Lambda keeps five 20-second polls open on each queue.
        "polling": 15
        * millions_of_minutes
        * sum(0.50 if queue.get("FifoQueue") else 0.40 for queue in polled),
        "ticks": a_tick * millions_of_minutes * len(synthesized.resources("Scheduler::Schedule")),
        "the metric of ticks": 0.30,
    }


def test_an_idle_starter_leaves_room_for_push_within_fifteen_dollars_a_month(starter):
    cost = idle_cost(starter)
    print({item: round(dollars, 2) for item, dollars in cost.items()}, f"${sum(cost.values()):.2f}")
    assert sum(cost.values()) + 1.82 <= 15  # the polling and alarms of push


def test_the_plans_standing_costs_are_the_stacks_idle_cost(either):
    providers = {spec for spec, _ in either.project.deployed_providers}  # the plan counts each kind once
    planned = standing_costs(either.project.shape, providers)
    assert planned == pytest.approx(sum(idle_cost(either).values()), abs=0.03)


def test_removing_a_channel_deletes_none_of_its_queues(starter, everything):
    def lanes(synthesized):
        return {name for name, queue in synthesized.resources("SQS::Queue").items() if queue.get("FifoQueue")}

    assert starter.project.shape.rates.keys() < everything.project.shape.rates.keys()
    assert lanes(starter) == lanes(everything)


def test_nothing_else_in_the_starter_is_billed_while_idle(starter):
    kinds = {
        each["Type"].split("::", 1)[1] for t in starter.templates.values() for each in t["Resources"].values()
    }
    priced = {
        "CloudWatch::CompositeAlarm",
        "CloudWatch::Alarm",
        "CloudWatch::Dashboard",
        "SecretsManager::Secret",
        "Scheduler::Schedule",
    }
    by_use = {"ApiGatewayV2", "DynamoDB", "Events", "IAM", "Lambda", "Logs", "S3", "SES", "SNS", "SQS"}
    assert {kind for kind in kinds - priced if kind.split("::")[0] not in by_use} == set()
    assert {table["BillingMode"] for table in starter.resources("DynamoDB::Table").values()} == {
        "PAY_PER_REQUEST"
    }
    assert "Provisioned" not in json.dumps(starter.templates)
