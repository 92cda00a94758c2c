"""A project's bellpull.toml: read, checked, and turned into the rules that the pipeline follows."""

import re
import tomllib
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic import model_validator as checks

from bellpull.domain.addresses import parse_mailbox
from bellpull.domain.errors import ProjectError
from bellpull.domain.locales import parse_locale
from bellpull.domain.policy import Cap, HouseRules, Policy
from bellpull.domain.spans import parse_digest, parse_span
from bellpull.domain.terms import CHANNELS, KINDS, Channel, Kind, Priority, Status
from bellpull.domain.zones import parse_zone
from bellpull.paths import CONFIG_FILE
from bellpull.topology import DATA_STACK, DELIVERIES, TABLES, Shape, fan_out_concurrency

Span = Annotated[int, BeforeValidator(parse_span)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
Rate = Annotated[float, Field(gt=0, allow_inf_nan=False)]


def _like(pattern: str, example: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f'"{value}" should look like "{example}"')
        return value

    return AfterValidator(check)


_ADDRESS = r"[^\s<>@]+@[^\s<>@]+\.[^\s<>@]+"
Mailbox = Annotated[str, _like(rf"{_ADDRESS}|[^<>\r\n]*<{_ADDRESS}>", "Acme <no-reply@example.com>")]
Region = Annotated[str, _like(r"[a-z]{2,4}(-[a-z]+)+-\d+", "eu-west-1")]
PlatformApplication = Annotated[
    str,
    _like(r"arn:[\w-]+:sns:[\w-]+:\d{12}:app/\w+/[\w.-]+", "arn:aws:sns:us-east-1:111122223333:app/GCM/shop"),
]


def _origin(written: str) -> str:
    """As a browser sends it."""
    origin = written.strip().rstrip("/").lower()
    if not re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://[^\s/*]+", origin):
        raise ValueError('must be "*", or an origin with no path, such as "https://app.example.com"')
    return origin


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class ProviderConfig(Section):
    type: str
    rate: Rate  # messages a second; for SMS, message parts
    region: Region | None = None

    @property
    def name(self) -> str:
        return f"{self.type}:{self.region}" if self.region else self.type

    @property
    def lacks(self) -> str | None:
        """The AWS identifier without which this provider cannot send."""
        return None


class EmailProvider(ProviderConfig):
    type: Literal["ses"]
    rate: Rate = 14


class SmsProvider(ProviderConfig):
    type: Literal["pinpoint", "sns"]
    rate: Rate = 3
    origination_identity: str | None = None  # a number, pool or sender id
    sender_id: str | None = None

    @property
    def lacks(self) -> str | None:
        return "origination_identity" if self.type == "pinpoint" and not self.origination_identity else None


class PushProvider(ProviderConfig):
    type: Literal["sns", "pinpoint"]
    rate: Rate = 1000
    apns_arn: PlatformApplication | None = None
    fcm_arn: PlatformApplication | None = None
    application_id: str | None = None  # Pinpoint's
    apns_sandbox: bool = False

    @property
    def platform_applications(self) -> tuple[str, ...]:
        return tuple(arn for arn in (self.apns_arn, self.fcm_arn) if arn)

    @property
    def lacks(self) -> str | None:
        if self.type == "pinpoint":
            return None if self.application_id else "application_id"
        return None if self.apns_arn or self.fcm_arn else "apns_arn or fcm_arn"


class SlackProvider(ProviderConfig):
    type: Literal["slack"]
    rate: Rate = 5


class Email(Section):
    sender: Mailbox | None = Field(None, alias="from")
    reply_to: Mailbox | None = None
    identity: Literal["domain", "address", "existing"] = "domain"  # which SES identity the stack makes
    track_opens: bool = False  # SES adds a tracking image
    providers: tuple[EmailProvider, ...] = (EmailProvider.model_construct(type="ses"),)

    @property
    def address(self) -> str:
        """The sender as SES knows it: no display name, and the domain in punycode."""
        return parse_mailbox(self.sender or "").rpartition("<")[2].rstrip(">")

    @property
    def domain(self) -> str:
        return self.address.partition("@")[2]


class Sms(Section):
    countries: tuple[Annotated[str, Field(pattern=r"^[A-Za-z]{2}$"), AfterValidator(str.upper)], ...] = ()
    providers: tuple[SmsProvider, ...] = (SmsProvider.model_construct(type="pinpoint"),)


class Push(Section):
    providers: tuple[PushProvider, ...] = (PushProvider.model_construct(type="sns"),)


class Slack(Section):
    providers: tuple[SlackProvider, ...] = (SlackProvider.model_construct(type="slack"),)


class CapConfig(Section):
    limit: int = Field(ge=1, le=1000)
    per: Span
    over: Literal["drop", "digest"] = "drop"


class Fallback(Section):
    channel: Channel
    after: Span


class Category(Section):
    kind: Kind
    channels: tuple[Channel, ...] = Field(min_length=1)
    title: str | dict[Annotated[str, AfterValidator(parse_locale)], str] | None = None  # shown to recipients
    template: str | None = None
    priority: Priority | None = None
    expires_in: Span | None = None
    max_attempts: int | None = Field(None, ge=1)
    secret: tuple[str, ...] = ()
    opt_in: bool = False
    digest: Annotated[str, BeforeValidator(parse_digest)] = "none"
    leading_edge: bool = False
    cap: CapConfig | None = None
    fallback: tuple[Fallback, ...] = ()

    @property
    def every_channel(self) -> tuple[Channel, ...]:
        return (*self.channels, *(step.channel for step in self.fallback))

    @checks(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.every_channel)) < len(self.every_channel):
            raise ValueError("a channel may stand only once in `channels` and `fallback` together")
        digests = self.digest != "none" or (self.cap and self.cap.over == "digest")
        if self.kind == "security" and (digests or self.opt_in):
            raise ValueError("a security category cannot have a digest or be `opt_in`")
        return self


class Webhook(Section):
    url: Annotated[str, Field(pattern=r"^https://[^\s/]+(/\S*)?$")]
    statuses: tuple[Status, ...] = ("sent", "delivered", "opened", "suppressed", "no_target", "failed")


class Domain(Section):
    name: Annotated[str, _like(r"([a-z0-9-]+\.)+[a-z0-9-]+", "notify.example.com")]
    certificate_arn: Annotated[
        str, _like(r"arn:[\w-]+:acm:.+", "arn:aws:acm:us-east-1:111122223333:certificate/1234abcd")
    ]


class Warmth(Section):
    """Units a second that a table takes at once. A new table takes the defaults, and cannot be cooled."""

    reads: int = Field(12_000, ge=12_000)
    writes: int = Field(4_000, ge=4_000)


TableName = Annotated[str, _like("|".join(table.name for table in TABLES), "deliveries")]


class Deploy(Section):
    auth: Literal["keys", "iam"] = "keys"  # keys work with either
    domain: Domain | None = None
    architecture: Literal["arm64", "x86_64"] = "arm64"
    log_days: Literal[1, 3, 5, 7, 14, 30, 60, 90, 180, 365] = 30
    delivery_logs: bool = False  # read SNS's own delivery-status logs
    fan_out_write_share: float = Field(0.5, gt=0, le=1)  # of what the deliveries table is warm for
    fan_out_concurrency: int | None = Field(None, ge=2, le=500)  # by default, what that share allows
    stream_concurrency: int = Field(1, ge=1, le=10)  # batches at once from each shard of a stream
    warm: dict[TableName, Warmth] = {}

    @property
    def fan_out_workers(self) -> int:
        writes = self.warm.get(DELIVERIES.name, Warmth.model_construct()).writes
        return self.fan_out_concurrency or fan_out_concurrency(writes * self.fan_out_write_share)


class Project(Section):
    default_locale: Annotated[str, AfterValidator(parse_locale)] = "en"
    default_time_zone: Annotated[str, AfterValidator(parse_zone)] = "UTC"
    max_recipients: int = Field(100_000, ge=1)
    cors_origins: tuple[Annotated[str, AfterValidator(_origin)], ...] = ()
    alarm_email: Annotated[str, _like(_ADDRESS, "ops@example.com")] | None = None
    allow_recipients: tuple[str, ...] | None = None
    email: Email = Email.model_construct()
    sms: Sms = Sms.model_construct()
    push: Push = Push.model_construct()
    slack: Slack = Slack.model_construct()
    webhooks: tuple[Webhook, ...] = ()
    deploy: Deploy = Deploy.model_construct()
    categories: dict[Name, Category] = {}

    @checks(mode="after")
    def _providers_differ(self) -> Self:
        for channel in CHANNELS:
            names = [provider.name for provider in self.listed_providers(channel)]
            if len(set(names)) < len(names):
                raise ValueError(f"{channel}.providers: each must differ in `type` or `region`")
        return self

    def listed_providers(self, channel: Channel) -> tuple[ProviderConfig, ...]:
        return () if channel == "inbox" else getattr(self, channel).providers

    def providers(self, channel: Channel) -> tuple[ProviderConfig, ...]:
        """Those that have what they need to send, in the order to try them."""
        if channel == "email" and not self.email.sender:
            return ()
        return tuple(provider for provider in self.listed_providers(channel) if not provider.lacks)

    @cached_property
    def used_channels(self) -> tuple[Channel, ...]:
        used = {channel for category in self.categories.values() for channel in category.every_channel}
        return tuple(channel for channel in CHANNELS if channel in used)

    def deployed(self, channel: Channel) -> tuple[ProviderConfig, ...]:
        """The providers that a deployment calls: none, if no category uses the channel."""
        return self.providers(channel) if channel in self.used_channels else ()

    def regions(self, channel: Channel, kind: str, home: str) -> set[str]:
        """Where a deployment in the region `home` calls providers of one type."""
        return {provider.region or home for provider in self.deployed(channel) if provider.type == kind}

    def platform_applications(self, region: str | None = None) -> list[str]:
        pushers = (each for each in self.deployed("push") if isinstance(each, PushProvider))
        arns = [arn for each in pushers if each.type == "sns" for arn in each.platform_applications]
        return [arn for arn in arns if region in (None, arn.split(":")[3])]

    def delivery_log_groups(self, home: str, account: str) -> list[str]:
        """Where SNS writes delivery statuses. A subscription reaches a function in its own region only."""
        sources = [arn.split(":")[5] for arn in self.platform_applications(home)]
        sources += ["DirectPublishToPhoneNumber"] if home in self.regions("sms", "sns", home) else []
        return [f"sns/{home}/{account}/{source}{end}" for source in sources for end in ("", "/Failure")]

    @cached_property
    def left_out(self) -> dict[Channel, str]:
        """The channels that categories use but a deployment leaves out, each with the setting it needs."""
        missing: dict[Channel, str] = {}
        for channel in self.used_channels:
            if channel != "inbox" and not self.providers(channel):
                lacks = [
                    f"{each.lacks} in its {each.type} provider" for each in self.listed_providers(channel)
                ]
                needs = "from" if channel == "email" and not self.email.sender else ", or ".join(lacks)
                missing[channel] = f"[{channel}] needs {needs or 'providers'}"
        return missing

    @cached_property
    def shape(self) -> Shape:
        rates = {
            channel: max(provider.rate for provider in providers)
            for channel in CHANNELS
            if (providers := self.deployed(channel))
        }
        return Shape(rates, bool(self.webhooks), self.deploy.fan_out_workers)

    @cached_property
    def house_rules(self) -> HouseRules:
        return HouseRules(
            self.default_locale,
            self.default_time_zone,
            frozenset({*self.shape.rates, "inbox"}),
            frozenset(self.sms.countries),
            self.allow_recipients,
        )

    @cached_property
    def policies(self) -> dict[str, Policy]:
        return {name: _policy(name, category) for name, category in self.categories.items()}


def _policy(name: str, category: Category) -> Policy:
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
        digest=category.digest,
        leading_edge=category.leading_edge,
        cap=Cap(category.cap.limit, category.cap.per, category.cap.over) if category.cap else None,
        fallback=tuple((step.channel, step.after) for step in category.fallback),
        max_attempts=category.max_attempts,
    )


def _overlaid(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in overrides.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _overlaid(base[key], value) if both_tables else value
    return merged


def load_project(folder: Path, stage: str = "") -> Project:
    """The project in `folder`, with the overrides of `[stages.<stage>]`."""
    file = folder / CONFIG_FILE
    try:
        written = tomllib.loads(file.read_text("utf-8-sig"))
    except FileNotFoundError:
        raise ProjectError(f"{file}: not found. `bellpull init` starts a project.") from None
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise ProjectError(f"{file}: {error}") from None
    stages = written.pop("stages", {})
    if not isinstance(stages, dict) or not all(isinstance(each, dict) for each in stages.values()):
        raise ProjectError(f"{file}: stages: write each as a table, such as [stages.staging]")
    names_a_stack = re.search(rf"(^|-)({DATA_STACK}|[a-z]{{2}}-[a-z]+-[0-9])$", stage)
    if stage and (names_a_stack or not re.fullmatch(r"[a-z][a-z0-9-]{0,15}", stage)):
        rule = f'up to 16 small letters, digits and hyphens, not ending in "{DATA_STACK}" or a region'
        raise ProjectError(f'The stage "{stage}" needs another name: {rule}.')
    if stage and stage not in stages:
        # A mistyped stage would otherwise deploy without its `allow_recipients`.
        raise ProjectError(f"{file}: there is no [stages.{stage}]. Add it, even if it stays empty.")
    try:
        return Project.model_validate(_overlaid(written, stages.get(stage, {})))
    except ValidationError as error:
        faults = (
            f"{file}: "
            + (f"{'.'.join(map(str, fault['loc']))}: " if fault["loc"] else "")
            + ("is not a setting" if fault["type"] == "extra_forbidden" else fault["msg"])
            for fault in error.errors()
        )
        raise ProjectError("\n".join(faults).replace("Value error, ", "")) from None
