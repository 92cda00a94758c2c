"""Renders a message from its release, or from the one that a rollback has moved it to."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

from bellpull.domain.deliveries.content import Content
from bellpull.domain.notification import Notification
from bellpull.domain.terms import Channel
from bellpull.pipeline.releases.library import ChosenTemplates, ReleaseLibrary
from bellpull.rendering import RenderContext, Templates
from bellpull.rendering.drafts.untrusted import render_untrusted
from bellpull.rendering.limits import MAX_SECONDS, untrusted_limits
from bellpull.rendering.required_data import with_tenant
from bellpull.rendering.templates import Variation
from bellpull.services import Services


@dataclass(frozen=True)
class MessageTemplates:
    """The templates of one message on one channel. Each item of a digest keeps its own release."""

    channel: Channel
    events: Sequence[Notification]  # oldest first
    chosen: Sequence[ChosenTemplates]  # one for each event

    @property
    def newest(self) -> Templates:
        return self.chosen[-1].templates

    @cached_property
    def reads(self) -> frozenset[str]:
        """The top-level variables that the message may read."""
        pairs = zip(self.events, self.chosen, strict=True)
        return frozenset().union(
            *(each.templates.reads(event.template, self.channel) for event, each in pairs)
        )

    def varies_by(self, locale: str) -> Variation:
        """Says which readers of `locale` get the same message, if it is not a digest."""
        # This compiles the template, and Jinja runs filters on constants while it compiles.
        with nullcontext() if self.chosen[-1].trusted else untrusted_limits(MAX_SECONDS):
            return self.newest.varies_by(self.events[-1].template, self.channel, locale)

    def render(self, context: RenderContext) -> Content:
        def render(given: RenderContext) -> Content:
            sources = [each.templates for each in self.chosen]
            return self.newest.render(self.events[-1].template, self.channel, given, sources)

        if all(each.trusted for each in self.chosen):
            return render(context)
        return render_untrusted(render, self.channel, context)


def templates_to_try(
    services: Services, events: Sequence[Notification], channel: Channel
) -> Iterator[MessageTemplates]:
    """Yields at least one. After a rollback, the restored release comes before the message's own."""
    earlier = [_usable(services, event, channel)[0] for event in events[:-1]]
    for chosen in _usable(services, events[-1], channel):
        yield MessageTemplates(channel, events, [*earlier, chosen])


def _usable(services: Services, event: Notification, channel: Channel) -> list[ChosenTemplates]:
    """Leaves out a restored release that would not have accepted the event."""
    *restored, own = services.once(ReleaseLibrary).choices(event)
    if channel not in own.templates.channels(event.template):
        # A deploy may give a category a channel for which a published file has no section.
        own = ChosenTemplates(services.templates, trusted=True)

    def accepts(templates: Templates) -> bool:
        asked = event.template, [channel], with_tenant(event.data, event.tenant)
        has_section = channel in templates.channels(event.template)
        return has_section and not templates.missing(*asked) and not templates.unusable(*asked)

    return [*(each for each in restored if accepts(each.templates)), own]
