"""The section `[categories]`, and the policy that each one makes."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from bellpull.channels.config import Section
from bellpull.channels.email.config import Mailbox
from bellpull.channels.registry import ChannelName
from bellpull.domain.decisions.policy import Cap, Policy
from bellpull.domain.people.locales import parse_locale
from bellpull.domain.terms import KINDS, Channel, Kind, Priority
from bellpull.domain.timing.spans import DAY, KEPT_FOR, parse_digest, parse_span


def _text_by_locale(written: object) -> str | dict[str, str]:
    """Raises one error, where pydantic would give one for each member of the union, under its type's name."""
    if isinstance(written, str):
        return written
    if not isinstance(written, dict) or not all(isinstance(text, str) for text in written.values()):
        raise ValueError('must be a text, or a text for each locale, such as { en = "Orders" }')
    texts = {}
    for locale, text in written.items():
        try:
            texts[parse_locale(locale)] = text
        except ValueError as error:
            raise ValueError(f'"{locale}" {error}') from None
    return texts


Span = Annotated[int, BeforeValidator(parse_span)]
TextByLocale = Annotated[str | dict[str, str], BeforeValidator(_text_by_locale)]


class CapConfig(Section):
    limit: int = Field(ge=1, le=1000)
    per: Span
    over: Literal["drop", "digest"] = "drop"


class Fallback(Section):
    channel: ChannelName
    after: Span


class CategoryConfig(Section):
    kind: Kind
    channels: tuple[ChannelName, ...] = Field(min_length=1)
    title: TextByLocale | None = None  # shown to recipients
    description: TextByLocale | None = None  # shown under the title on the preference page
    template: str | None = None
    priority: Priority | None = None
    expires_in: Span | None = None
    max_attempts: int | None = Field(None, ge=1)
    secret: tuple[str, ...] = ()
    opt_in: bool = False
    required: bool = False
    hidden: bool = False
    digest: Annotated[str, BeforeValidator(parse_digest)] = "none"
    leading_edge: bool = False
    cap: CapConfig | None = None
    fallback: tuple[Fallback, ...] = ()
    sender: Mailbox | None = Field(None, alias="from")  # this and `reply_to` replace those under [email]
    reply_to: Mailbox | None = None

    @property
    def every_channel(self) -> tuple[Channel, ...]:
        return (*self.channels, *(step.channel for step in self.fallback))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.every_channel)) < len(self.every_channel):
            raise ValueError("a channel may stand only once in `channels` and `fallback` together")
        if sum(step.after for step in self.fallback) >= KEPT_FOR:
            days = KEPT_FOR // DAY
            raise ValueError(
                f"`fallback` must wait under {days} days in all, which is how long the log is kept"
            )
        digests = self.digest != "none" or (self.cap and self.cap.over == "digest")
        if self.kind == "security" and (digests or self.opt_in):
            raise ValueError("a security category cannot have a digest or be `opt_in`")
        if self.required and self.kind == "marketing":
            raise ValueError("a marketing category cannot be `required`: people must be able to unsubscribe")
        if self.required and (digests or self.opt_in):
            raise ValueError("a `required` category cannot have a digest, also over its cap, or be `opt_in`")
        return self


def policy_of(name: str, category: CategoryConfig) -> Policy:
    kind = KINDS[category.kind]
    return Policy(
        category=name,
        kind=category.kind,
        channels=category.channels,
        template=category.template or name,
        priority=category.priority or kind.priority,
        expires_in=category.expires_in or kind.expires_in,
        secret=category.secret,
        opt_in=category.opt_in,
        required=category.required,
        hidden=category.hidden,
        digest=category.digest,
        leading_edge=category.leading_edge,
        cap=Cap(category.cap.limit, category.cap.per, category.cap.over) if category.cap else None,
        fallback=tuple((step.channel, step.after) for step in category.fallback),
        max_attempts=category.max_attempts,
        sender=category.sender,
        reply_to=category.reply_to,
    )
