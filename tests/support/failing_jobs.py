"""Makes jobs fail until they are dead-lettered, and sends them again."""

from bellpull import topology
from tests.support.harness import aws_error


def refuse(bell, written):
    """Makes DynamoDB or SQS refuse each background call that holds this text. Returns what undoes that."""

    def hook(call):
        if call.function != "api" and written in str(call.params) and "-dead" not in str(call.params):
            raise aws_error("ValidationException")

    return bell.before_call(hook)


def redrive(bell):
    """Puts the dead letters of `due` and `fan-out` back on their queues, and lets them run."""
    for declared in (topology.DUE, topology.FAN_OUT):
        queue = bell.queue(declared)
        for message in list(queue.dead_letters.messages.values()):
            queue.send(message.body)
            queue.dead_letters.delete(message)
    bell.advance(60)


def leave_on_the_lane(event, context):
    """A stand-in for a sender. It fails every message, so that they stay on the lane."""
    return {"batchItemFailures": [{"itemIdentifier": each["messageId"]} for each in event["Records"]]}
