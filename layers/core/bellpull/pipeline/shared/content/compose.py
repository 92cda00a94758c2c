"""Renders two versions of a message: one to send, and one without secrets for the log."""

import secrets
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from operator import methodcaller
from typing import Any

from bellpull.domain.decisions.context import DeliveryContext
from bellpull.domain.decisions.envelope import envelope_of
from bellpull.domain.deliveries.content import Content, with_texts_changed
from bellpull.domain.email.options import PLAIN_ENVELOPE, Envelope
from bellpull.domain.errors import Unrenderable
from bellpull.domain.ids import collapse_id, within_tenant
from bellpull.domain.terms import Channel
from bellpull.pipeline.releases.rendering import MessageTemplates, templates_to_try
from bellpull.pipeline.shared.content.links import message_links
from bellpull.rendering import RenderContext
from bellpull.rendering.wording import MAX_WORDING
from bellpull.services import Services
from bellpull.store.texts import PackedText, as_json

HIDDEN = "[hidden]"
_MEASURES = ("segments", "encoding")


@dataclass(slots=True)
class RenderedMessage:
    content: Content
    shown: Content  # without secret values, and without the tokens in its links
    templates: MessageTemplates
    unsubscribe_url: str | None = None
    envelope: Envelope = PLAIN_ENVELOPE
    packed: PackedText | None = None


class Composer:
    """Renders the messages of one job.

    A broadcast's message is rendered once for all who get the same text. Each then gets their own links.
    """

    def __init__(self, services: Services, *, sign_links: bool = False) -> None:
        self._services = services
        self._sign_links = sign_links
        self._of_broadcasts: dict[tuple[str, Channel], list[MessageTemplates]] = {}
        self._shared: dict[Hashable, RenderedMessage] = {}
        self._dictionaries: dict[tuple[str, ...], bytes] = {}

    def render(self, context: DeliveryContext) -> RenderedMessage:
        """Raises Unrenderable."""
        *restored, own = self._templates_to_try(context)
        for templates in restored:
            with suppress(Unrenderable):  # the release that it was accepted with is tried last
                return self._render_once(context, templates)
        return self._render_once(context, own)

    def forget_templates(self) -> None:
        """Makes the next message choose its release again, since there may have been a rollback."""
        self._of_broadcasts.clear()

    def _templates_to_try(self, context: DeliveryContext) -> list[MessageTemplates]:
        notification, channel = context.notification, context.delivery.channel
        found = self._of_broadcasts.get((notification.id, channel))
        if found is None:
            found = list(templates_to_try(self._services, context.items or [notification], channel))
            if _has_audience(context):
                self._of_broadcasts[notification.id, channel] = found
        return found

    def _render_once(self, context: DeliveryContext, templates: MessageTemplates) -> RenderedMessage:
        notification, channel, locale = context.notification, context.delivery.channel, context.locale
        links = message_links(self._services, context, templates.reads, sign=self._sign_links)
        envelope = envelope_of(context)
        varies_by = templates.varies_by(locale) if _has_audience(context) else "user"
        if varies_by == "user":
            return self._render(context, templates, links, envelope)
        stand_ins = self._stand_ins(links)
        zone = context.time_zone if varies_by == "time_zone" else ""
        # A rollback, or a change to the tenant, may come in the middle of a job.
        tenant = context.tenant and as_json(context.tenant.in_templates)
        key = (notification.id, channel, locale, zone, stand_ins, envelope, tenant, *templates.chosen)
        shared = self._shared.get(key)
        if shared is None:
            shared = self._shared[key] = self._render(context, templates, stand_ins, envelope)
        if stand_ins == links:
            return shared
        content = shared.content
        for stand_in, link in zip(stand_ins, links, strict=True):
            if link:
                content = _with_token(content, stand_in, _token(link))
        unsubscribe_url = shared.unsubscribe_url and links[0]
        # The log hides the tokens, so its text is the same for everyone.
        return replace(
            shared, content=content, unsubscribe_url=unsubscribe_url, packed=self.pack(context, shared)
        )

    @cached_property
    def _stand_in(self) -> str:
        return secrets.token_hex(16)

    def _stand_ins(self, links: tuple[str, ...]) -> tuple[str, ...]:
        """Returns the links with tokens that are nobody's, and that no request's data can hold.

        They are shorter than real ones, so a mail that is sent may exceed `MAX_EMAIL` by the difference.
        That is harmless: the limit is for the log, which holds no token.
        """
        if not self._sign_links:
            return links
        return tuple(
            link and f"{link.rpartition('/')[0]}/{place}{self._stand_in}" for place, link in enumerate(links)
        )

    def pack(self, context: DeliveryContext, rendered: RenderedMessage) -> PackedText:
        notification, channel = context.notification, context.delivery.channel
        if rendered.packed is None:
            key = (notification.id, channel, context.locale)
            if key not in self._dictionaries:
                wording = rendered.templates.newest.wording(notification.template, channel, context.locale)
                if notification.is_broadcast:  # its data is the same for everyone, so it is stored once too
                    wording += as_json(hide(notification.data, notification.secret))
                self._dictionaries[key] = wording[-MAX_WORDING:]
            rendered.packed = self._services.store.texts.pack(
                rendered.shown, self._dictionaries[key], holds_data=notification.is_broadcast
            )
        return rendered.packed

    def _render(
        self,
        context: DeliveryContext,
        templates: MessageTemplates,
        links: tuple[str, ...],
        envelope: Envelope,
    ) -> RenderedMessage:
        person, events = context.person, templates.events
        unsubscribe, preferences = links
        user = {
            "id": person.id,
            "name": person.name or "",
            "email": person.email or "",
            "phone": person.phone or "",
            "locale": context.locale,
            "time_zone": context.time_zone,
            "attributes": person.attributes,
        }
        render_context = RenderContext(
            data=events[-1].data,
            user=user,
            locale=context.locale,
            time_zone=context.time_zone,
            unsubscribe_url=unsubscribe,
            preferences_url=preferences,
            items=[event.data for event in events],
            item_templates=[event.template for event in events],
            mixed=context.is_mixed_digest,
            count=context.count,
            tenant=context.tenant.in_templates if context.tenant else None,
            is_security=context.notification.kind == "security",
            catalogues=self._services.catalogues,
        )
        shown = content = templates.render(render_context)
        if any(event.secret for event in events):
            # Render again with the secrets hidden. Searching the text would miss 123456 shown as 123-456.
            items = [hide(event.data, event.secret) for event in events]
            try:
                shown = templates.render(replace(render_context, data=items[-1], items=items))
            except Unrenderable:
                shown = dict.fromkeys(content, HIDDEN)
            shown = shown | {name: content[name] for name in _MEASURES if name in content}
        for link in links:
            if link and self._sign_links:
                shown = _with_token(shown, link, "hidden")
        if envelope != PLAIN_ENVELOPE:
            shown = shown | envelope.describe()
        return RenderedMessage(
            content,
            shown,
            templates,
            unsubscribe if context.channel.one_click_unsubscribe and unsubscribe else None,
            envelope,
        )


def _has_audience(context: DeliveryContext) -> bool:
    """Whether others get a message from the same data: it is a broadcast, and not a digest."""
    return context.notification.is_broadcast and not context.items


def _token(link: str) -> str:
    return link.rpartition("/")[2]


def _with_token(content: Content, link: str, token: str) -> Content:
    """Returns `content` with `token` in place of that of `link`."""
    return with_texts_changed(content, methodcaller("replace", _token(link), token))


def hide(data: dict[str, Any], secret: tuple[str, ...]) -> dict[str, Any]:
    return {name: HIDDEN if name in secret else value for name, value in data.items()}


def banner_id(context: DeliveryContext) -> str:
    """Returns a push's collapse id. On the phone, a push replaces the banner that has the same one."""
    notification = context.notification
    if key := (context.items[0] if context.items and context.count == 1 else notification).collapse_key:
        return collapse_id(within_tenant(notification.tenant, key))
    if notification.digest or context.delivery.is_leading_edge:
        return f"digest-{context.digest_group}"
    return notification.id
