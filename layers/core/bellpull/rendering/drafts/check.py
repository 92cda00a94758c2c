"""Runs `templates check` on the part of a release that differs from another, within a time limit."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from bellpull.channels.registry import CHANNELS
from bellpull.domain.releases.merge import changed_paths, is_shared, top_folder
from bellpull.domain.template_names import family_of
from bellpull.paths import CONFIG_FILE
from bellpull.project import Project
from bellpull.rendering.check import TemplateFinding, check_templates
from bellpull.rendering.context import OWN_NAMES
from bellpull.rendering.drafts.protected import categories_using
from bellpull.rendering.files import TemplateFiles
from bellpull.rendering.limits import is_out_of_time, untrusted_limits
from bellpull.rendering.sources import LAYOUTS, TemplateFault, TemplateField, TemplateFolder
from bellpull.rendering.templates import Templates

CHECK_SECONDS = 10  # of processor time; the API's function has 29 seconds, at about half a processor
TOO_SLOW = f"the change takes over {CHECK_SECONDS} seconds to check; publish less at a time, or deploy it"

# Each field keeps its own copy of the partials that it includes, so a small release can fill the memory.
_MOST_CHARACTERS = 5_000_000
_TOO_LONG = f"the templates that this affects have over {_MOST_CHARACTERS:,} characters with their partials"


class CheckedDraft(NamedTuple):
    templates: Templates
    findings: list[TemplateFinding]
    affected: list[str]  # the pinned names of the templates that the change may affect
    is_complete: bool = True  # False if the check stopped at one of its limits

    @property
    def errors(self) -> list[TemplateFinding]:
        return [each for each in self.findings if each.severity == "error"]


def check_draft(project: Project, before: Templates, files: TemplateFiles) -> CheckedDraft:
    """Checks the templates in `files` that differ from `before`, or that use a shared file which does."""
    folders = set(map(top_folder, changed_paths(before.folder.files, files)))
    if any(map(is_shared, folders)):
        folders.update(map(top_folder, files))
    part = {path: text for path, text in files.items() if is_shared(path) or top_folder(path) in folders}
    affected = Templates(part, project.default_locale)
    with untrusted_limits(CHECK_SECONDS):
        if over_limit := compile_within_limits(affected, affected.names()):
            return CheckedDraft(Templates(files, project.default_locale), [over_limit], [], is_complete=False)
        found = check_templates(project, affected)
        findings = [each for finding in found for each in _about_the_draft(finding, project, folders)]
        facts = {} if any(each.severity == "error" for each in findings) else affected.facts()
    facts |= {key: each for key, each in before.known_facts.items() if family_of(key) not in folders}
    return CheckedDraft(Templates(files, project.default_locale, facts), findings, affected.names())


def compile_within_limits(templates: Templates, names: Iterable[str]) -> TemplateFinding | None:
    """Compiles one field after another, since the limits on rendering do not see that work."""
    seen: set[int] = set()  # since many sections share one layout
    room = _MOST_CHARACTERS
    for part in _fields_and_layouts(templates, names):
        with suppress(TemplateFault):  # the check reports it
            room -= 0 if id(part) in seen else part.compiled.text_length
            seen.add(id(part))
            _ = part.compiled.reads, part.compiled.needs(OWN_NAMES)
        if room < 0 or is_out_of_time():
            return TemplateFinding("error", part.file, part.line, _TOO_LONG if room < 0 else TOO_SLOW)
    return None


def _fields_and_layouts(templates: Templates, names: Iterable[str]) -> Iterator[TemplateField]:
    for version in map(templates.version, names):
        yield from (part for name in CHANNELS for each in version.sections(name) for part in each.parts)
    for path in templates.folder.listed(LAYOUTS, ".html"):  # the check compiles unused ones too
        with suppress(TemplateFault):  # and reports this
            yield templates.folder.layout(path)


def _about_the_draft(
    finding: TemplateFinding, project: Project, folders: set[str]
) -> Iterator[TemplateFinding]:
    """Moves a finding about a category to its template's folder. Other settings are no part of a draft."""
    if finding.file != CONFIG_FILE:
        yield finding
        return
    for folder in sorted(folders):
        keys = tuple(
            f"categories.{name}.{key}: "
            for name in categories_using(project, folder)
            for key in ("template", "channels", "fallback")
        )
        if finding.message.startswith(keys):
            message = finding.message.partition(" Use one of")[0].partition(" The project has no")[0]
            yield TemplateFinding(finding.severity, TemplateFolder.shown(folder), 1, f"for {message}")
