"""A person's text: as it is sent, and as the log shows it."""

from dataclasses import dataclass, replace
from typing import Any

from bellpull.domain.case import Case
from bellpull.domain.errors import Unrenderable
from bellpull.domain.ids import collapse_id
from bellpull.domain.sending import Content
from bellpull.domain.terms import KINDS
from bellpull.pipeline.services import Services
from bellpull.rendering import Scene
from bellpull.store.texts import PackedText, as_json

HIDDEN = "[hidden]"
_PERSONAL = frozenset({"user", "unsubscribe_url", "preferences_url"})
_MEASURES = ("segments", "encoding")
_LARGEST_DICTIONARY = 32_000  # deflate looks no further back


@dataclass(slots=True)
class Draft:
    content: Content
    shown: Content  # without secret values, and without the tokens in its links
    unsubscribe_url: str | None = None
    packed: PackedText | None = None


class Composer:
    """Lives for one job, and renders once what is the same for many people."""

    def __init__(self, services: Services, *, sign_links: bool = False) -> None:
        self._services = services
        self._sign_links = sign_links
        self._shared: dict[tuple[str, ...], Draft] = {}
        self._dictionaries: dict[tuple[str, ...], bytes] = {}

    def draft(self, case: Case) -> Draft:
        """Raises Unrenderable."""
        notification, channel = case.notification, case.delivery.channel
        template = (case.items[-1] if case.items else notification).template
        reads = self._services.templates.reads(template, channel)
        if channel == "email" or not notification.is_broadcast or reads & _PERSONAL:
            return self._render(case, template, reads)
        key = (notification.id, channel, case.locale, case.time_zone)
        if key not in self._shared:
            self._shared[key] = self._render(case, template, reads)
        return self._shared[key]

    def pack(self, case: Case, draft: Draft) -> PackedText:
        notification, channel = case.notification, case.delivery.channel
        if draft.packed is None:
            key = (notification.id, channel, case.locale)
            if key not in self._dictionaries:
                wording = self._services.templates.wording(notification.template, channel, case.locale)
                if notification.is_broadcast:  # its data is the same for all, so that too is stored once
                    wording += as_json(hide(notification.data, notification.secret))
                self._dictionaries[key] = wording[-_LARGEST_DICTIONARY:]
            draft.packed = self._services.store.texts.pack(draft.shown, self._dictionaries[key])
        return draft.packed

    def _render(self, case: Case, template: str, reads: frozenset[str]) -> Draft:
        notification, person, channel = case.notification, case.person, case.delivery.channel
        events = case.items or [notification]
        unsubscribe, preferences = self._links(case, reads)
        user = {
            "id": person.id,
            "name": person.name or "",
            "email": person.email or "",
            "phone": person.phone or "",
            "locale": case.locale,
            "time_zone": case.time_zone,
            "attributes": person.attributes,
        }
        scene = Scene(
            data=events[-1].data,
            user=user,
            locale=case.locale,
            time_zone=case.time_zone,
            unsubscribe_url=unsubscribe,
            preferences_url=preferences,
            items=[event.data for event in events],
            count=case.count,
        )
        shown = content = self._services.templates.render(template, channel, scene)
        if any(event.secret for event in events):
            # Rendered again, since a template may have changed the value past finding: 123456 as 123-456.
            items = [hide(event.data, event.secret) for event in events]
            try:
                shown = self._services.templates.render(
                    template, channel, replace(scene, data=items[-1], items=items)
                )
            except Unrenderable:
                shown = dict.fromkeys(content, HIDDEN)
            shown = shown | {name: content[name] for name in _MEASURES if name in content}
        for link in (unsubscribe, preferences):
            if link and self._sign_links:
                token = link.rpartition("/")[2]
                shown = {k: v.replace(token, "hidden") if isinstance(v, str) else v for k, v in shown.items()}
        return Draft(content, shown, unsubscribe if channel == "email" and unsubscribe else None)

    def _links(self, case: Case, reads: frozenset[str]) -> tuple[str, str]:
        notification, user, channel = case.notification, case.person.id, case.delivery.channel
        unsubscribes = KINDS[notification.kind].one_click and (
            channel == "email" or "unsubscribe_url" in reads
        )
        prefers = "preferences_url" in reads
        if not self._sign_links:
            site = self._services.settings.public_url
            return f"{site}/unsubscribe/hidden" * unsubscribes, f"{site}/preferences/hidden" * prefers
        tokens, stamp = self._services.tokens, notification.stamp
        return (
            tokens.unsubscribe_url(user, notification.category, channel, stamp) if unsubscribes else "",
            tokens.preferences_url(user, stamp) if prefers else "",
        )


def hide(data: dict[str, Any], secret: tuple[str, ...]) -> dict[str, Any]:
    return {name: HIDDEN if name in secret else value for name, value in data.items()}


def banner_id(case: Case) -> str:
    """A push replaces the banner with the same id: its own, its collapse key's, or its digest's."""
    notification = case.notification
    if key := (case.items[0] if case.items and case.count == 1 else notification).collapse_key:
        return collapse_id(key)
    if notification.digest or case.delivery.leads:
        return f"digest-{notification.digest_stream('push')}"
    return notification.id
