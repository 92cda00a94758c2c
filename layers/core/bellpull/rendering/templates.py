"""A project's templates. Results are cached without a lock: at worst, two threads compute the same one."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import repeat
from pathlib import Path
from typing import Any, Literal

from bellpull.channels.registry import CHANNELS
from bellpull.domain.deliveries.content import Content
from bellpull.domain.errors import ProjectError, Refused, Unrenderable
from bellpull.domain.template_names import family_of
from bellpull.domain.terms import Channel
from bellpull.domain.verification import VERIFY
from bellpull.rendering.context import LAYOUT_NAMES, LINK_NAMES, OWN_NAMES, RenderContext
from bellpull.rendering.files import FACTS_FILE, TemplateFiles, read_files
from bellpull.rendering.locale_order import choose_locale
from bellpull.rendering.required_data import RequiredDataPath
from bellpull.rendering.sources import (
    SAMPLE,
    TemplateFault,
    TemplateField,
    TemplateFolder,
    TemplateSection,
    TemplateVersion,
)
from bellpull.rendering.verify_template import verify_template
from bellpull.rendering.wording import MAX_SHARED_WORDING, fixed_text

TemplateFacts = dict[str, dict[str, list[Any]]]
"""What each template reads on each channel. It is worked out once, so the API need not load Jinja."""
Variation = Literal["locale", "time_zone", "user"]
"""The finest thing that a message depends on, apart from its data and the tokens in its links."""


class Templates:
    def __init__(self, files: TemplateFiles, default_locale: str, facts: TemplateFacts | None = None) -> None:
        self.folder = TemplateFolder(files)
        self.known_facts = facts or {}
        self._default_locale = default_locale
        self._read = cache(self.folder.read)
        self._needs = lru_cache(maxsize=1024)(self._find_needs)
        self._section = lru_cache(maxsize=4096)(self._choose_section)
        self._reads = lru_cache(maxsize=1024)(self._find_reads)
        self._variation = lru_cache(maxsize=1024)(self._find_variation)
        self._wording = lru_cache(maxsize=256)(self._gather_wording)

    @classmethod
    def from_folder(cls, folder: Path, default_locale: str) -> Templates:
        shipped = folder / FACTS_FILE
        facts = json.loads(shipped.read_text()) if shipped.exists() else None
        return cls(read_files(folder), default_locale, facts)

    def names(self) -> list[str]:
        """Every version of every template, by its pinned name."""
        return list(self.folder.pinned)

    def resolve(self, name: str) -> str:
        """Returns the name with its version. "order_shipped" gives the newest, such as "order_shipped_v3"."""
        if pinned := self._pinned(name):
            return pinned
        family = family_of(name)
        if family in self.folder.versions:
            known = [f"{family}_v{number}" for number in self.folder.versions[family]]
        else:
            known = list(self.folder.versions)
        cure = f"Use one of: {', '.join(known)}." if known else "The project has no templates."
        raise Refused("unknown_template", f"template: there is no template {name[:100]!r}. {cure}")

    def version(self, template: str) -> TemplateVersion:
        """Returns the template's sections, which are empty if there is no such template.

        If a rollback has removed that version, it returns the one before, which new messages now get too.
        """
        if template == VERIFY:
            return verify_template(self._default_locale)
        pinned = self._pinned(template) or self._version_before(template)
        return self._read(self.folder.pinned[pinned]) if pinned else TemplateVersion()

    def channels(self, template: str) -> frozenset[Channel]:
        return frozenset(self.version(template).ordinary)

    def missing(self, template: str, channels: Iterable[Channel], data: Mapping[str, Any]) -> list[str]:
        """Returns the paths that `channels` read, in any locale, and that are missing from `data`."""
        needs = (need for channel in channels for need in self._needs(template, channel))
        return sorted({path for need in needs if (path := need.missing_from(data))})

    def unusable(self, template: str, channels: Iterable[Channel], data: Mapping[str, Any]) -> dict[str, str]:
        """Returns the paths in `data` that a filter such as `date` cannot read, each with what it needs."""
        needs = (need for channel in channels for need in self._needs(template, channel))
        return dict(sorted(problem for need in needs if (problem := need.problem_in(data))))

    def facts(self) -> TemplateFacts:
        return {
            f"{name} {channel}": {
                "needs": self._needs(name, channel),
                "reads": sorted(self._reads(name, channel)),
            }
            for name in self.names()
            for channel in CHANNELS
        }

    def render(
        self, template: str, channel: Channel, context: RenderContext, item_sources: Sequence[Templates] = ()
    ) -> Content:
        """`item_sources` gives each item of a digest the templates of its own release."""
        section = self._section(template, channel, context.locale)
        if section is None:
            lack = f"has no [{channel}] section" if self.version(template).ordinary else "is not deployed"
            raise Unrenderable("no_template", f"the template {template} {lack}")
        try:
            return self.render_section(template, section, context, item_sources)
        except TemplateFault as fault:
            if context.count > 1:
                # The API checked each item only against the ordinary section. The built-in digest skips
                # an item that cannot be rendered, so the others are still sent.
                with suppress(TemplateFault):
                    return self._render(section, context, item_sources, as_built_in_digest=True)
            raise Unrenderable(fault.reason, str(fault)) from None

    def render_section(
        self,
        template: str,
        section: TemplateSection,
        context: RenderContext,
        item_sources: Sequence[Templates] = (),
    ) -> Content:
        """Renders an ordinary section, or its digest if there are several events. Raises `TemplateFault`."""
        if context.count <= 1:
            return self._render(section, context, (), as_built_in_digest=False)
        written = (
            None
            if context.mixed
            else self.version(template).digest.get(section.channel, {}).get(section.locale)
        )
        return self._render(written or section, context, item_sources, as_built_in_digest=written is None)

    def _render(
        self,
        section: TemplateSection,
        context: RenderContext,
        item_sources: Sequence[Templates],
        as_built_in_digest: bool,
    ) -> Content:
        # Imported here: these load Jinja, which takes over 20 ms, and the API accepts requests without it.
        from bellpull.rendering.content import build_content, render_fields
        from bellpull.rendering.digest import built_in_digest

        if not as_built_in_digest:
            return build_content(section, context, render_fields(section, context))
        items = zip(item_sources or repeat(self), context.item_templates, strict=False)
        own = [source._section(template, section.channel, context.locale) for source, template in items]
        return build_content(section, context, built_in_digest(section, context, own))

    def reads(self, template: str, channel: Channel) -> frozenset[str]:
        """Returns the top-level variables that the channel's sections read, in any locale."""
        return self._reads(template, channel)

    def varies_by(self, template: str, channel: Channel, locale: str) -> Variation:
        """Says which readers of `locale` get the same message from the same data, if it is not a digest."""
        return self._variation(template, channel, locale)

    def wording(self, template: str, channel: Channel, locale: str) -> bytes:
        """Returns the template's fixed text, which the delivery log uses as a zlib dictionary.

        All locales share one if their text fits, so that a container or a broadcast stores only one.
        """
        section = self._section(template, channel, locale)
        if section is None:
            return b""
        shared = self._wording(template, channel, None)
        if len(shared) <= MAX_SHARED_WORDING:
            return shared
        return self._wording(template, channel, section.locale)

    def sample(self, template: str) -> dict[str, Any]:
        """Returns the template's sample.json, or {} if it has none."""
        try:
            return self.read_sample(template)
        except TemplateFault as fault:
            raise ProjectError(str(fault)) from None

    def read_sample(self, template: str) -> dict[str, Any]:
        path = f"{self.folder.pinned[self.resolve(template)]}/{SAMPLE}"
        if path not in self.folder.files:
            return {}
        file = self.folder.shown(path)
        try:
            sample = json.loads(self.folder.text(path))
        except json.JSONDecodeError as error:
            raise TemplateFault(file, error.lineno, f"is not JSON: {error.msg}") from None
        except (RecursionError, ValueError):
            raise TemplateFault(file, 1, "is nested too deeply, or holds too long a number") from None
        if not isinstance(sample, dict):
            raise TemplateFault(file, 1, 'must be one object, such as {"order_id": 8812}')
        return sample

    def _pinned(self, name: str) -> str | None:
        if name in self.folder.pinned:
            return name
        versions = self.folder.versions.get(name)
        return f"{name}_v{max(versions)}" if versions else None

    def _version_before(self, pinned: str) -> str | None:
        family, _, number = pinned.rpartition("_v")
        newest = max(self.folder.versions.get(family, ()), default=None)
        return (
            f"{family}_v{newest}"
            if newest is not None and number.isdecimal() and newest < int(number)
            else None
        )

    def _choose_section(self, template: str, channel: Channel, locale: str) -> TemplateSection | None:
        sections = self.version(template).ordinary.get(channel)
        return sections[choose_locale(locale, sections, self._default_locale)] if sections else None

    def _find_needs(self, template: str, channel: Channel) -> list[RequiredDataPath]:
        if facts := self.known_facts.get(f"{template} {channel}"):
            return [RequiredDataPath(*each) for each in facts["needs"]]
        sections = self.version(template).ordinary.get(channel, {}).values()
        return list(
            {need._replace(line=0): None for section in sections for _, need in required_values(section)}
        )

    def _find_reads(self, template: str, channel: Channel) -> frozenset[str]:
        if facts := self.known_facts.get(f"{template} {channel}"):
            return frozenset(facts["reads"])
        # Such a channel adds the unsubscribe link even if the template does not show it.
        names = {"unsubscribe_url"} if CHANNELS[channel].delivery.one_click_unsubscribe else set()
        for section in self.version(template).sections(channel):
            for part in section.parts:
                with suppress(TemplateFault):  # `render` reports it
                    names |= part.compiled.reads - (LAYOUT_NAMES if part is section.layout else set())
        return frozenset(names)

    def _find_variation(self, template: str, channel: Channel, locale: str) -> Variation:
        if section := self._section(template, channel, locale):
            with suppress(TemplateFault):  # `render` reports it
                if not any(_is_personal(part, section) for part in section.parts):
                    has_times = any(part.compiled.uses_time_zone for part in section.parts)
                    return "time_zone" if has_times else "locale"
        return "user"

    def _gather_wording(self, template: str, channel: Channel, locale: str | None) -> bytes:
        """None stands for every locale."""
        sections = [
            each for each in self.version(template).sections(channel) if locale in (None, each.locale)
        ]
        usual = self._section(template, channel, self._default_locale)
        return fixed_text(sorted(sections, key=lambda each: each is not usual))


def ship_facts(folder: Path) -> None:
    """Saves the facts in the copy of a folder that is deployed. They do not follow later changes."""
    facts = Templates(read_files(folder), default_locale="en").facts()  # the same in any locale
    (folder / FACTS_FILE).write_text(json.dumps(facts))


def required_values(section: TemplateSection) -> list[tuple[TemplateField, RequiredDataPath]]:
    found: list[tuple[TemplateField, RequiredDataPath]] = []
    for part in section.parts:
        given = OWN_NAMES | LAYOUT_NAMES if part is section.layout else OWN_NAMES
        with suppress(TemplateFault):  # `render` reports it
            found += [(part, need) for need in part.compiled.needs(given)]
    return found


def _is_personal(part: TemplateField, section: TemplateSection) -> bool:
    """A layout may show the links. A field may not, since its text is then measured, cut or filtered."""
    reads = part.compiled.reads
    if part is not section.layout:
        return bool(reads & OWN_NAMES)
    return "user" in reads or bool(part.compiled.inspects & LINK_NAMES)
