"""Fans a broadcast out: a ReadPageJob reads a page of its audience, and a RoutePageJob routes that page.

Each job is short and safe to repeat.
"""

from dataclasses import replace
from itertools import accumulate

from bellpull import topology
from bellpull.domain.broadcasts.progress import AudiencePage, ReadPageJob
from bellpull.domain.ids import user_key
from bellpull.domain.notification import Notification
from bellpull.domain.terms import Channel
from bellpull.domain.timing.spans import MINUTE
from bellpull.messaging.jobs import CancelBroadcastJob, DecideJob, RoutePageJob
from bellpull.pipeline.route.router import route
from bellpull.pipeline.schedule.timers import enqueue, schedule
from bellpull.pipeline.shared.content.compose import Composer
from bellpull.pipeline.shared.new_deliveries import batch_jobs_for
from bellpull.pipeline.shared.next_steps import send_job_size
from bellpull.pipeline.shared.stalls import clear_stall
from bellpull.services import Services
from bellpull.store.users.people import SCAN_SEGMENTS
from bellpull.store.users.topics import TOPIC_PARTS
from bellpull.topology import PAGE_SIZE

_FULL_LANE = 10 * MINUTE  # a lane is full once its provider needs this long to empty it
_MOST_ID_BYTES = 300_000  # a page is one DynamoDB item, which may take 400 KB


def read_audience_page(services: Services, page: ReadPageJob) -> None:
    notification = services.store.notifications.get(page.notification_id)
    if notification is None or notification.cancelled or page.rollout >= len(notification.rollouts):
        return
    _start_page(services, notification, page)
    clear_stall(services, notification, "read_audience", page.name)


def _start_page(services: Services, notification: Notification, page: ReadPageJob) -> None:
    broadcasts = services.store.broadcasts
    found = broadcasts.store_page_once(
        notification.id, page.cursor, page.number, _read_page(services, notification, page)
    )
    progress = broadcasts.change_progress(
        notification.id, lambda progress: progress.grant(page, found, notification.max_recipients)
    )
    cursor = progress.cursors[page.cursor]
    if cursor.number != page.number or cursor.started:
        return  # a replay. Queuing the next page again would double every page after it.
    if cursor.granted:
        enqueue(services, RoutePageJob(notification.id, page.cursor, page.number, cursor.granted))
    if cursor.granted == len(found.users):
        enqueue(services, *found.following)
    broadcasts.change_progress(notification.id, lambda progress: progress.mark_started(page))


def _read_page(services: Services, notification: Notification, page: ReadPageJob) -> AudiencePage:
    def split_into(parts: range, after: str | None = None) -> list[ReadPageJob]:
        return [replace(page, part=part, number=0, after=after) for part in parts]

    where, after = notification.where, None
    if notification.everyone:
        if page.part is None:
            return AudiencePage([], split_into(range(SCAN_SEGMENTS)))
        people, after = services.store.people.scan(page.part, page.after, PAGE_SIZE)
        users, where = [person.id for person in people if person.matches(where or {})], None
        if (fit := _how_many_fit(users)) < len(users):
            users, after = users[:fit], users[fit - 1]
    elif notification.topic is not None:
        users, after = services.store.topics.subscribers(notification.topic, PAGE_SIZE, page.after, page.part)
        if (fit := _how_many_fit(users)) < len(users):
            users, after = users[:fit], user_key(users[fit - 1])
    else:  # these ids fit in the notification's item, so they fit in a page
        listed, end = notification.user_ids or [], (page.number + 1) * PAGE_SIZE
        users, after = listed[end - PAGE_SIZE : end], str(end) if end < len(listed) else None

    following = [replace(page, number=page.number + 1, after=after)] if after else []
    if after and notification.topic is not None and page.part is None:
        # Most topics fit in one page. A larger one is split among cursors from here on.
        following = split_into(range(int(after[0], 16), TOPIC_PARTS), after)
    users = [user for user in users if notification.reaches(user, page.rollout)]
    if where:
        found = services.store.people.batch_get(users, consistent=False).fetch()
        users = [user for user in users if user in found and found[user].matches(where)]
    return AudiencePage(users, following)


def _how_many_fit(users: list[str]) -> int:
    return sum(total <= _MOST_ID_BYTES for total in accumulate(len(user.encode()) for user in users))


def route_page(services: Services, job: RoutePageJob) -> None:
    notification = services.store.notifications.get(job.notification_id)
    page = services.store.broadcasts.page(job.notification_id, job.cursor, job.number)
    if notification is None or page is None:
        return
    channels = job.channels or notification.every_channel
    full = tuple(channel for channel in channels if _is_full(services, notification, channel))
    users = page.users[: job.count]
    began = notification.rollout_of(job.cursor).at
    if ready := [channel for channel in channels if channel not in full]:
        people = services.store.people.batch_get(users, consistent=False).fetch()
        composer = Composer(services)

        def route_batch(jobs: list[DecideJob]) -> None:
            for each in jobs:
                route(services, [each], people=people, likely_new=True, composer=composer)

        services.aws.each(route_batch, batch_jobs_for(notification, job, users, ready))
    now = services.clock.now()
    if full:
        # Only the channels with full lanes wait, so a slow provider does not hold up the others.
        schedule(
            services, [(replace(job, channels=full), now + services.rng.uniform(0.25, 0.75) * _FULL_LANE)]
        )
    clear_stall(services, notification, "read_audience", job.name)
    if not job.channels and not notification.cancelled:
        services.telemetry.add(topology.FAN_OUT_LAG, max(now - began, 0))


def _is_full(services: Services, notification: Notification, channel: Channel) -> bool:
    rate = services.project.shape.rates.get(channel)
    if rate is None or notification.cancelled:
        return False
    depth = services.queues.depth(topology.lane(channel, notification.priority))
    return depth * send_job_size(rate) > max(rate * _FULL_LANE, PAGE_SIZE)


def cancel_broadcast(services: Services, job: CancelBroadcastJob) -> None:
    """Routes every page again. Routing a page of a cancelled broadcast cancels its deliveries."""
    enqueue(
        services,
        *(
            RoutePageJob(
                job.notification_id, name, number, cursor.granted if number == cursor.number else None
            )
            for name, cursor in services.store.broadcasts.progress(job.notification_id).cursors.items()
            for number in range(cursor.number + 1)
        ),
    )
    if notification := services.store.notifications.get(job.notification_id):
        clear_stall(services, notification, "cancel")
