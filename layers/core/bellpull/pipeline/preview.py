"""The decisions and the text that a notification would have now. Nothing is stored or sent."""

from bellpull.domain.case import Case, Send, Stop
from bellpull.domain.decide import decide, enact
from bellpull.domain.delivery import Target
from bellpull.domain.errors import Unrenderable
from bellpull.domain.notification import Notification
from bellpull.domain.terms import Json
from bellpull.pipeline.allow import allow
from bellpull.pipeline.cases import blanks, load_cases, tickets_for
from bellpull.pipeline.compose import Composer
from bellpull.pipeline.delivery_log import entry
from bellpull.pipeline.services import Services
from bellpull.store.people import SCAN_SEGMENTS

_SAMPLE = 10  # of an audience


def preview(services: Services, notification: Notification) -> Json:
    tickets = tickets_for(notification, notification.every_channel)
    users = _sample(services, notification)
    for ticket in tickets:
        ticket.users = users
    cases = load_cases(services, blanks(tickets), notifications=[notification])
    planned = {case.delivery.id: case.delivery for case in cases}
    composer = Composer(services)
    deliveries = []
    for case in cases:
        case.earlier = [planned[earlier.id] for earlier in case.earlier]
        deliveries += _plan(services, composer, case)
    return {"category": notification.category, "template": notification.template, "deliveries": deliveries}


def _plan(services: Services, composer: Composer, case: Case) -> list[Json]:
    now, content = services.clock.now(), None
    verdict = allow(services, case, decide(case, now), now, only_look=True)
    try:
        content = composer.draft(case).shown
    except Unrenderable as error:
        if not isinstance(verdict, Stop):
            verdict = Stop("failed", error.reason, str(error))
    enact(case, case.delivery, verdict, now)
    shown = ("user_id", "channel", "target", "status", "reason", "send_at", "last_error", "content")
    entries = [entry(case.delivery, target, content) for target in case.delivery.targets or [Target("")]]
    status = {"status": "queued"} if isinstance(verdict, Send) else {}
    return [{name: each[name] for name in shown} | status for each in entries]


def _sample(services: Services, notification: Notification) -> list[str]:
    if notification.user_id is not None:
        return [notification.user_id]
    users = notification.user_ids or []
    if notification.topic is not None:
        users, _ = services.store.topics.subscribers(notification.topic, _SAMPLE + 1)
    elif notification.everyone:
        pages = services.aws.each(
            lambda part: services.store.people.scan(part, None, _SAMPLE), range(SCAN_SEGMENTS)
        )
        users = [person.id for people, _ in pages for person in people]
    return [user for user in users if user != notification.actor][:_SAMPLE]
