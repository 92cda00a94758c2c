"""Accept: stores a request as a notification, with one conditional put."""

import json

from bellpull.domain import ids
from bellpull.domain.decisions.policy import Policy
from bellpull.domain.errors import Refused
from bellpull.domain.notification import Notification, Rollout
from bellpull.domain.terms import Channel
from bellpull.domain.timing.spans import YEAR
from bellpull.domain.verification import VERIFY
from bellpull.pipeline.releases.deploys import entry_for_new_messages
from bellpull.pipeline.releases.library import ReleaseLibrary
from bellpull.pipeline.shared.requests.new_ids import check_topic, check_user_ids
from bellpull.pipeline.shared.requests.recipients import single_recipient
from bellpull.pipeline.shared.requests.request_hashes import hash_to_store, is_repeat
from bellpull.project import Project
from bellpull.rendering import Templates
from bellpull.rendering.drafts.protected import is_deployed_only
from bellpull.rendering.required_data import with_tenant
from bellpull.schemas.fields import invalid
from bellpull.schemas.sending import NotificationRequest
from bellpull.services import Services


def accept(
    services: Services, request: NotificationRequest, caller_id: str = "", *, draft: str = ""
) -> dict[str, str]:
    key, notifications = request.idempotency_key, services.store.notifications
    fingerprint = _fingerprint(request) if key else ""
    try:
        notification = prepare(services, request, caller_id, draft=draft)
        # A repeat must not store its files again: an erasure may have deleted them.
        if request.email and request.email.attachments and not (key and notifications.get(notification.id)):
            # Imported here: it loads the jobs and the queues, which a first accept does not need (over 5 ms).
            from bellpull.pipeline.shared.requests.email_requests import store_attachments

            store_attachments(services, request.email, notification)
    except Refused:
        # The project may have changed since this key was first accepted.
        stored = notifications.get(_keyed_id(request)) if key else None
        if stored is None:
            raise
    else:
        notification.request_hash = hash_to_store(services, notification, fingerprint)
        stored = notifications.add(notification)
    if not is_repeat(services, stored, fingerprint):
        raise Refused(
            "idempotency_key_reused",
            "Idempotency-Key: was already used with another body. Give each notification a key of its own.",
        )
    services.telemetry.log.info("accepted", notification_id=stored.id)
    zone = (stored.user or {}).get("time_zone") or services.project.default_time_zone
    return {"notification_id": stored.id, "status": "scheduled" if stored.scheduled_for(zone) else "queued"}


def prepare(
    services: Services, request: NotificationRequest, caller_id: str = "", *, draft: str = ""
) -> Notification:
    """Builds the notification from the request and its category's defaults. It does not store it.

    `draft` names stored template files to use in place of the live release.
    """
    check_user_ids(services, [request.user_id] if request.user_id else (), "user_id")
    check_user_ids(services, request.user_ids or (), "user_ids")
    check_topic(services, request.topic or "")
    release = entry_for_new_messages(services)
    policy = _policy(services, request)
    files = release.deployed if is_deployed_only(policy) else draft or release.files
    templates = services.once(ReleaseLibrary).templates(files)
    template = VERIFY if policy.category == VERIFY else templates.resolve(request.template or policy.template)
    channels = _channels(services, request, templates, template) or policy.channels
    user_id, profile = single_recipient(services, request)
    data = request.data or {}
    stamp = services.clock.stamp()
    key = request.idempotency_key
    notification = Notification(
        id=_keyed_id(request) if key else ids.notification_id(stamp, services.rng.getrandbits(128)),
        stamp=stamp,
        category=policy.category,
        kind=policy.kind,
        template=template,
        release=release.number,
        draft=draft,
        priority=request.priority or policy.priority,
        channels=channels,
        expires_in=request.expires_in or policy.expires_in,
        fallback=tuple(step for step in policy.fallback if step[0] not in channels),
        data=data,
        secret=tuple(name for name in policy.secret if name in data),
        user_id=user_id,
        user=profile,
        user_ids=request.user_ids,
        topic=request.topic,
        everyone=bool(request.everyone),
        actor=request.actor,
        where=request.where or None,
        max_recipients=request.max_recipients or services.project.max_recipients,
        tenant=request.tenant,
        about=tuple(dict.fromkeys(request.about or ())),
        collapse_key=request.collapse_key,
        digest_key=request.digest_key,
        send_at=request.send_at.timestamp() if request.send_at else None,
        send_at_local=request.send_at_local,
    )
    values = with_tenant(data, request.tenant)
    if missing := templates.missing(template, notification.every_channel, values):
        detail = f"data: lacks {', '.join(missing)}, which {template} needs."
        if any(path.partition(".")[0] == "tenant" for path in missing):
            detail += " A send that names a `tenant` gives templates its id, name and attributes."
        raise Refused("missing_variable", detail)
    for path, advice in templates.unusable(template, notification.every_channel, values).items():
        raise invalid(f"data.{path}", f"{template} cannot show it; {advice}")
    _check_ceiling(notification, services.project)
    _check_time(notification)
    if request.is_broadcast:
        notification.rollouts = [Rollout(request.rollout_percent or 100, notification.earliest)]
        if notification.priority == "high":
            notification.priority = "normal"
    if request.email:
        # Imported here for the same reason as in `accept` (over 5 ms).
        from bellpull.pipeline.shared.requests.email_requests import email_options

        notification.email = email_options(services, request.email, notification, policy, caller_id)
    return notification


def _keyed_id(request: NotificationRequest) -> str:
    """Returns the id that the idempotency key gives. Each tenant has keys of its own."""
    return ids.notification_id("key", ids.within_tenant(request.tenant, request.idempotency_key or ""))


def _policy(services: Services, request: NotificationRequest) -> Policy:
    # The built-in category ignores opt-outs, so it sends only its fixed text, and only to one user.
    is_test = request.category == VERIFY and request.user_id and not request.template
    if is_test and (built_in := services.project.policy(VERIFY)):
        return built_in
    return policy_of(services.project, request.category)


def policy_of(project: Project, category: str, field: str = "category") -> Policy:
    if category not in project.policies:
        known = ", ".join(project.policies) or "none yet; add one to bellpull.toml"
        raise Refused(
            "unknown_category", f"{field}: there is no category {category!r}. The project has: {known}."
        )
    return project.policies[category]


def _fingerprint(request: NotificationRequest) -> str:
    given = {name: value for name, value in vars(request).items() if value is not None}
    if profile := request.user or request.to:
        given["user" if request.user else "to"] = profile.given()
    if request.email:
        given["email"] = request.email.model_dump(exclude_none=True)
    return ids.fingerprint(json.dumps(given, sort_keys=True, default=str))


def _channels(
    services: Services, request: NotificationRequest, templates: Templates, template: str
) -> tuple[Channel, ...]:
    channels = tuple(dict.fromkeys(request.channels or ()))
    for channel in channels:
        if channel not in services.project.used_channels:
            cure = "Add it to a category in bellpull.toml"
            raise Refused(
                "unknown_channel", f"channels: no category uses {channel}, so it has no lane. {cure}."
            )
        if channel not in templates.channels(template):
            cure = "Add one, or leave that channel out"
            raise Refused("unknown_channel", f"channels: {template} has no [{channel}] section. {cure}.")
    return channels


def _check_ceiling(notification: Notification, project: Project) -> None:
    ceiling = notification.max_recipients
    if ceiling > project.max_recipients:
        raise Refused(
            "too_many_recipients",
            f"max_recipients: may only lower the project's limit of {project.max_recipients:,}. "
            "Raise that in bellpull.toml.",
        )
    # With `where`, the size of the audience is not known until its people are read.
    if not notification.where and (count := len(notification.direct_recipients)) > ceiling:
        raise Refused(
            "too_many_recipients", f"user_ids: names {count:,} recipients, and max_recipients is {ceiling:,}."
        )


def _check_time(notification: Notification) -> None:
    if notification.earliest > notification.accepted_at + YEAR:
        raise invalid("send_at" if notification.send_at else "send_at_local", "the limit is a year ahead")
    # Any past time means now. Very early ones are raised to 1970, since the year 1 overflows in some zones.
    if notification.send_at is not None:
        notification.send_at = max(notification.send_at, 0)
    if notification.send_at_local:
        notification.send_at_local = max(notification.send_at_local, "1970-01-02T00:00:00")
