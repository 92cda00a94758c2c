"""A project's bellpull.toml: read, checked, and turned into the rules that the pipeline follows."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, Field, ValidationError, create_model, model_validator

from bellpull.channels.config import EMAIL_PATTERN, ChannelSection, ProviderConfig, Section, like
from bellpull.channels.email.config import EmailSection, address_of
from bellpull.channels.registry import CHANNELS, shape_of
from bellpull.channels.sms.config import SmsSection
from bellpull.channels.spec import ProviderSpec
from bellpull.domain.decisions.policy import Policy, ProjectRules
from bellpull.domain.errors import ProjectError
from bellpull.domain.people.countries import parse_country
from bellpull.domain.people.locales import parse_locale
from bellpull.domain.terms import Channel, Status
from bellpull.domain.timing.zones import parse_zone
from bellpull.domain.verification import VERIFY
from bellpull.paths import CONFIG_FILE
from bellpull.project.categories import CategoryConfig, policy_of
from bellpull.project.console import ConsoleSection
from bellpull.project.deploy import Deploy
from bellpull.topology import DATA_STACK, Shape

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]


def _origin(written: str) -> str:
    """Returns the origin as a browser writes it in the Origin header."""
    origin = written.strip().rstrip("/").lower()
    if not re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://[^\s/*]+", origin):
        raise ValueError('must be "*", or an origin with no path, such as "https://app.example.com"')
    return origin


class Webhook(Section):
    url: Annotated[str, Field(pattern=r"^https://[^\s/]+(/\S*)?$")]
    statuses: tuple[Status, ...] = ("sent", "delivered", "opened", "suppressed", "no_target", "failed")


class _TopLevelSettings(Section):
    default_locale: Annotated[str, AfterValidator(parse_locale)] = "en"
    locales: tuple[Annotated[str, AfterValidator(parse_locale)], ...] = ()  # that every template must have
    default_time_zone: Annotated[str, AfterValidator(parse_zone)] = "UTC"
    default_country: Annotated[str, AfterValidator(parse_country)] | None = None
    max_recipients: int = Field(100_000, ge=1)
    cors_origins: tuple[Annotated[str, AfterValidator(_origin)], ...] = ()
    alarm_email: Annotated[str, like(EMAIL_PATTERN, "ops@example.com")] | None = None
    allow_recipients: tuple[str, ...] | None = None


if TYPE_CHECKING:

    class _ChannelSections(_TopLevelSettings):
        """mypy cannot see computed fields, so the sections that are read as attributes are listed here."""

        email: EmailSection
        sms: SmsSection

else:
    _ChannelSections = create_model(
        "_ChannelSections",
        __base__=_TopLevelSettings,
        **{
            name: (spec.section, spec.section.model_construct())
            for name, spec in CHANNELS.items()
            if spec.section
        },
    )


class Project(_ChannelSections):
    webhooks: tuple[Webhook, ...] = ()
    console: ConsoleSection | None = None
    deploy: Deploy = Deploy.model_construct()
    categories: dict[Name, CategoryConfig] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _providers_differ(self) -> Self:
        for channel in CHANNELS:
            names = [provider.name for provider in self.listed_providers(channel)]
            if len(set(names)) < len(names):
                raise ValueError(f"{channel}.providers: each must differ in `type` or `region`")
        return self

    @cached_property
    def sections(self) -> dict[Channel, ChannelSection]:
        """The section of each channel that has one."""
        return {name: getattr(self, name) for name, spec in CHANNELS.items() if spec.section}

    def listed_providers(self, channel: Channel) -> tuple[ProviderConfig, ...]:
        return self.sections[channel].providers if channel in self.sections else ()

    def providers(self, channel: Channel) -> tuple[ProviderConfig, ...]:
        """Returns the providers whose settings are complete, in the order to try them."""
        if channel not in self.sections or self.sections[channel].missing_setting:
            return ()
        return tuple(provider for provider in self.listed_providers(channel) if not provider.missing_setting)

    @cached_property
    def used_channels(self) -> tuple[Channel, ...]:
        used = {channel for category in self.categories.values() for channel in category.every_channel}
        return tuple(channel for channel in CHANNELS if channel in used)

    def deployed(self, channel: Channel) -> tuple[ProviderConfig, ...]:
        """The providers that a deployment calls: none, if no category uses the channel."""
        return self.providers(channel) if channel in self.used_channels else ()

    @cached_property
    def deployed_providers(self) -> list[tuple[ProviderSpec, ProviderConfig]]:
        """Every provider that a deployment calls, on any channel."""
        return [
            (spec.providers[each.type], each)
            for name, spec in CHANNELS.items()
            for each in self.deployed(name)
        ]

    @cached_property
    def sender_addresses(self) -> list[str]:
        """The addresses that mail may come from: the project's first, and then its categories' own."""
        senders = (self.email.sender, *(category.sender for category in self.categories.values()))
        return list(dict.fromkeys(address_of(each) for each in senders if each))

    def regions(self, provider: ProviderSpec, home: str) -> set[str]:
        """Returns the regions in which a deployment in `home` calls this provider."""
        configs = (config for spec, config in self.deployed_providers if spec is provider)
        return {region for config in configs for region in config.regions(home)}

    def delivery_log_groups(self, home: str, account: str) -> list[str]:
        """Returns SNS's delivery-status log groups in `home`. Logs cannot reach another region's function."""
        sources = dict.fromkeys(
            source for _, config in self.deployed_providers for source in config.delivery_log_sources(home)
        )
        return [f"sns/{home}/{account}/{source}{end}" for source in sources for end in ("", "/Failure")]

    @cached_property
    def left_out(self) -> dict[Channel, str]:
        """The channels that categories use but a deployment leaves out, each with the setting it needs."""
        missing: dict[Channel, str] = {}
        for channel, section in self.sections.items():
            if channel in self.used_channels and not self.providers(channel):
                needs = section.missing_setting or ", or ".join(
                    f"{each.missing_setting} in its {each.type} provider" for each in section.providers
                )
                missing[channel] = f"[{channel}] needs {needs or 'providers'}"
        return missing

    @cached_property
    def shape(self) -> Shape:
        return self.shape_with({channel: self.deployed(channel) for channel in CHANNELS})

    def shape_with(self, providers: Mapping[Channel, Sequence[ProviderConfig]]) -> Shape:
        """Returns the shape that the deployment would have with these providers."""
        rates = {
            channel: max(each.rate for each in listed) for channel, listed in providers.items() if listed
        }
        shape = shape_of(
            rates, self.sections, bool(self.webhooks), self.deploy.fan_out_workers, self.deploy.max_memory
        )
        return replace(shape, console=self.console.secrets) if self.console else shape

    @cached_property
    def rules(self) -> ProjectRules:
        return ProjectRules(
            self.default_locale,
            self.default_time_zone,
            frozenset(
                name
                for name, spec in CHANNELS.items()
                if name in self.shape.rates or not spec.delivery.has_provider
            ),
            frozenset(self.sms.countries),
            self.allow_recipients,
        )

    @cached_property
    def policies(self) -> dict[str, Policy]:
        return {name: policy_of(name, category) for name, category in self.categories.items()}

    def policy(self, category: str) -> Policy | None:
        """Returns the policy of one of the project's categories, or of the built-in one for `verify`."""
        return _verify_policy() if category == VERIFY else self.policies.get(category)


@cache
def _verify_policy() -> Policy:
    """Its kind is security, so that no preference, digest or quiet hours apply."""
    inbox = tuple(name for name, spec in CHANNELS.items() if not spec.delivery.has_provider)
    return policy_of(VERIFY, CategoryConfig(kind="security", channels=inbox))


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
    except RecursionError:
        raise ProjectError(f"{file}: is nested too deeply") from None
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
