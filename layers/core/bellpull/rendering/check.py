"""Finds what is wrong with a project's templates before anything is deployed."""

import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from bellpull.channels.email.config import mailbox_faults
from bellpull.channels.registry import CHANNELS
from bellpull.domain.errors import ProjectError, Refused
from bellpull.paths import CONFIG_FILE, LOCALES_FOLDER, TEMPLATES_FOLDER
from bellpull.project import Project, load_project
from bellpull.rendering.language_check import lacking_locales, untranslated_templates
from bellpull.rendering.locale_order import Severity, language_of, language_problem
from bellpull.rendering.partials import PARTIALS
from bellpull.rendering.phrases import Catalogues
from bellpull.rendering.phrases.check import check_catalogues
from bellpull.rendering.required_data import dotted
from bellpull.rendering.samples import sample_context, tenant_without_settings, with_sample_tenant
from bellpull.rendering.sources import (
    LAYOUTS,
    SAMPLE,
    TemplateFault,
    TemplateField,
    TemplateFolder,
    TemplateSection,
    TemplateVersion,
    TomlLineFinder,
    with_character_at_fault,
)
from bellpull.rendering.templates import Templates, required_values


@dataclass(frozen=True, slots=True)
class TemplateFinding:
    severity: Severity
    file: str  # from the project's folder
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.severity}: {self.message}"


def check_project(
    project: Project, folder: Path, templates: Templates | None = None
) -> list[TemplateFinding]:
    """Renders every template of the project in `folder`, in every locale, singly and as a digest."""
    templates = templates or Templates.from_folder(folder / TEMPLATES_FOLDER, project.default_locale)
    findings = check_templates(project, templates, _config_text(folder))
    return _in_order([*findings, *_catalogues(project, folder)])


def _catalogues(project: Project, folder: Path) -> Iterator[TemplateFinding]:
    yield from (TemplateFinding(*each) for each in check_catalogues(folder / LOCALES_FOLDER))
    for locale in lacking_locales(project, Catalogues(folder / LOCALES_FOLDER).locales):
        message = (
            f"locales: Bellpull's own phrases are not in {locale}; run `bellpull templates phrases {locale}`"
        )
        yield TemplateFinding("warning", CONFIG_FILE, _config_lines(folder).span("locales")[0], message)


def check_templates(project: Project, templates: Templates, config_text: str = "") -> list[TemplateFinding]:
    """Checks templates that are in memory. `config_text` gives the lines of findings in bellpull.toml."""
    findings = [
        *_settings(project, templates, TomlLineFinder(config_text)),
        *_unused_files(templates),
        *_newly_required(templates),
        *_partials(templates),
        *_layouts(templates),
        *map(_finding, untranslated_templates(project, templates)),
    ]
    for template in templates.names():
        findings += _template(project, templates, template)
    return _in_order(findings)


def check_folder(folder: Path, stage: str = "") -> list[TemplateFinding]:
    """Checks the project in `folder` as `stage` has it. Without one, also checks every stage's settings."""
    # The stages share their templates, so each field is compiled once.
    templates_for = cache(partial(Templates.from_folder, folder / TEMPLATES_FOLDER))

    def check_stage(
        name: str, check: Callable[[Project, Path, Templates], list[TemplateFinding]]
    ) -> list[TemplateFinding]:
        try:
            project = load_project(folder, name)
            return check(project, folder, templates_for(project.default_locale))
        except ProjectError as error:
            return setting_faults(error, folder)

    findings = check_stage(stage, check_project)
    shared = {each.message for each in check_stage("", _check_settings)}

    def placed(finding: TemplateFinding, name: str) -> TemplateFinding:
        is_the_stages = name and finding.file == CONFIG_FILE and finding.message not in shared
        return _in_stage(finding, name, folder) if is_the_stages else finding

    findings = [placed(each, stage) for each in findings]
    for name in [] if stage else _stage_names(folder):
        findings += [placed(each, name) for each in check_stage(name, _check_settings)]
    return _in_order(findings)


def _in_order(findings: Iterable[TemplateFinding]) -> list[TemplateFinding]:
    return sorted(set(findings), key=lambda each: (each.file, each.line, each.severity, each.message))


def _check_settings(project: Project, folder: Path, templates: Templates) -> list[TemplateFinding]:
    return list(_settings(project, templates, _config_lines(folder)))


def _stage_names(folder: Path) -> list[str]:
    try:
        stages = tomllib.loads(_config_text(folder)).get("stages")
    except (tomllib.TOMLDecodeError, RecursionError):
        return []  # loading the project reports it
    return list(stages) if isinstance(stages, dict) else []


def _in_stage(finding: TemplateFinding, stage: str, folder: Path) -> TemplateFinding:
    """Points a finding about a setting at the stage's own table."""
    lines = _config_lines(folder)
    key = ("stages", stage, *finding.message.partition(": ")[0].split("."))
    joint = "." if re.match(r"[\w.-]+: ", finding.message) else ": "
    return replace(finding, line=lines.span(*key)[0], message=f"stages.{stage}{joint}{finding.message}")


def setting_faults(error: ProjectError, folder: Path) -> list[TemplateFinding]:
    """Returns each reason why bellpull.toml did not load, with its line."""
    findings, text, lines = [], _config_text(folder), _config_lines(folder)
    for cause in str(error).splitlines():
        message = cause.removeprefix(f"{folder / CONFIG_FILE}: ")
        stated = re.search(r"at line (\d+)", message)
        line = int(stated[1]) if stated else lines.span(*message.partition(": ")[0].split("."))[0]
        findings.append(TemplateFinding("error", CONFIG_FILE, line, with_character_at_fault(message, text)))
    return findings


def _config_text(folder: Path) -> str:
    try:
        return (folder / CONFIG_FILE).read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError):
        return ""  # loading the project reports it


def _config_lines(folder: Path) -> TomlLineFinder:
    return TomlLineFinder(_config_text(folder))


def _finding(fault: TemplateFault, severity: Severity = "error") -> TemplateFinding:
    return TemplateFinding(severity, fault.file, fault.line, fault.message)


def _settings(project: Project, templates: Templates, lines: TomlLineFinder) -> Iterator[TemplateFinding]:
    def at(severity: Severity, key: str, message: str) -> TemplateFinding:
        return TemplateFinding(severity, CONFIG_FILE, lines.span(*key.split("."))[0], f"{key}: {message}")

    for channel, settings in project.sections.items():
        for key, problem in settings.faults():
            yield at("error", f"{channel}.{key}", problem)
    locales = [("default_locale", project.default_locale), *(("locales", each) for each in project.locales)]
    for name, category in project.categories.items():
        for key, problem in mailbox_faults(category.sender, category.reply_to):
            yield at("error", f"categories.{name}.{key}", problem)
        for field, texts in (("title", category.title), ("description", category.description)):
            if isinstance(texts, dict):
                locales += [(f"categories.{name}.{field}", locale) for locale in texts]
                if lacking := lacking_locales(project, texts):
                    yield at("warning", f"categories.{name}.{field}", f"has no text in {', '.join(lacking)}")
    for key, locale in locales:
        if unknown := language_problem(locale):
            yield at(unknown[0], key, unknown[1])
    if not project.categories:
        yield at("warning", "categories", "there are none, so nothing can be sent")
    for name, category in project.categories.items():
        try:
            template = templates.resolve(category.template or name)
        except Refused as error:
            yield at("error", f"categories.{name}.template", error.detail.removeprefix("template: "))
            continue
        for channel in set(category.every_channel) - templates.channels(template):
            key = "channels" if channel in category.channels else "fallback"
            yield at("error", f"categories.{name}.{key}", f"{template} has no [{channel}] section")
        read = {each for channel in CHANNELS for each in templates.reads(template, channel)}
        for secret in category.secret:
            if secret.partition(".")[0] not in read:
                message = f"{template} does not read `{secret}`; a misspelt secret is not hidden"
                yield at("warning", f"categories.{name}.secret", message)


def _unused_files(templates: Templates) -> Iterator[TemplateFinding]:
    folder = templates.folder
    used = set(folder.pinned.values())
    for path in folder.files:
        place, _, name = path.rpartition("/")
        # Windows hides the .txt that Notepad adds.
        misnamed = name.lower().endswith(".txt") and ".toml." in name.lower()
        is_used = not place or path.startswith(PARTIALS)
        if not is_used and (misnamed or (name.lower().endswith(".toml") and place not in used)):
            message = "is never used; a template's files are <name>/v<number>/<locale>.toml"
            yield TemplateFinding("warning", folder.shown(path), 1, message)


def _partials(templates: Templates) -> Iterator[TemplateFinding]:
    """Parses each partial by itself, since no template may include it yet."""
    for path in templates.folder.partials.paths:
        try:
            _ = templates.folder.whole_file(path).compiled.tree
        except TemplateFault as fault:
            yield _finding(fault)


def _layouts(templates: Templates) -> Iterator[TemplateFinding]:
    """Compiles each layout by itself, since no template may use it yet."""
    for path in templates.folder.listed(LAYOUTS, ".html"):
        try:
            layout = templates.folder.layout(path)
            if "content" not in layout.compiled.reads:
                yield _finding(layout.fault("a layout must show {{ content }}"))
        except TemplateFault as fault:
            yield _finding(fault)


def _ordinary_sections(version: TemplateVersion) -> list[TemplateSection]:
    return [section for sections in version.ordinary.values() for section in sections.values()]


def _required(sections: list[TemplateSection]) -> dict[str, tuple[TemplateField, int]]:
    """Returns the data paths that are always read, each with the first field and line that reads it."""
    places: dict[str, tuple[TemplateField, int]] = {}
    for section in sections:
        for part, need in required_values(section):
            if need.is_always_required:
                places.setdefault(dotted(need.steps), (part, need.line))
    return places


def _newly_required(templates: Templates) -> Iterator[TemplateFinding]:
    for name, versions in templates.folder.versions.items():
        for old, new in pairwise(f"{name}_v{number}" for number in versions):
            before = _required(_ordinary_sections(templates.version(old)))
            for path, (part, line) in _required(_ordinary_sections(templates.version(new))).items():
                if not any(each == path or each.startswith((f"{path}.", f"{path}[")) for each in before):
                    message = (
                        f"{new} needs `{path}`, which {old} did not, so requests without it will be refused. "
                        f"Give it a `default`, or pin {old} until every caller sends it"
                    )
                    yield _finding(part.fault(message, line), "warning")


def _template(project: Project, templates: Templates, template: str) -> Iterator[TemplateFinding]:
    version = templates.version(template)
    yield from map(_finding, version.faults)
    yield from _missing_translations(version, project.default_locale)
    for channel in CHANNELS:
        for section in version.sections(channel):
            yield from _source(section)
    try:
        sample = with_sample_tenant(templates, template, templates.read_sample(template))
    except TemplateFault as fault:
        yield _finding(fault)
        return
    path = f"{templates.folder.pinned[template]}/{SAMPLE}"
    if path not in templates.folder.files and (needed := templates.missing(template, CHANNELS, sample)):
        message = f"is missing, so {template} was not rendered; it needs {', '.join(needed)}"
        yield TemplateFinding("warning", templates.folder.shown(path), 1, message)
        return
    for section in _ordinary_sections(version):
        yield from _rendering(project, templates, template, section, sample)


def _missing_translations(version: TemplateVersion, default_locale: str) -> Iterator[TemplateFinding]:
    files = {section.locale: section.file for section in _ordinary_sections(version)}
    for locale, file in files.items():
        if unknown := language_problem(locale):
            yield TemplateFinding(unknown[0], file, 1, f"in the file's name, {unknown[1]}")
    if files and language_of(default_locale) not in map(language_of, files):
        message = f"this version has no file for the default locale, {default_locale}"
        yield TemplateFinding("warning", min(files.values()), 1, message)
    for channel, sections in version.ordinary.items():
        languages = {language_of(locale) for locale in sections}
        for locale, file in files.items():
            if language_of(locale) not in languages and not version.faults:
                message = f"has no [{channel}] section, so its readers get another language there"
                yield TemplateFinding("warning", file, 1, message)
    for channel, sections in version.digest.items():
        required = _required(list(version.ordinary.get(channel, {}).values()))
        accepted = {"count", "items"} | {re.split(r"[.\[]", path)[0] for path in required}
        for locale, section in sections.items():
            if locale not in version.ordinary.get(channel, {}):
                yield TemplateFinding(
                    "error", section.file, section.line, f"[digest.{channel}] needs a [{channel}] beside it"
                )
                continue
            for part, need in required_values(section):
                if need.steps[0] not in accepted and need.missing_from({}):
                    message = f"requests are accepted without `{need.steps[0]}`, and their digest would fail"
                    yield _finding(part.fault(message, need.line), "warning")


def _source(section: TemplateSection) -> Iterator[TemplateFinding]:
    for part in section.fields.values():
        try:
            _ = part.compiled.reads
        except TemplateFault as fault:
            yield _finding(fault)
    for field in section.fields.values():
        for line, message in section.rules.warnings(field.source):
            yield _finding(field.fault(message, line), "warning")
        with suppress(TemplateFault):  # reported above
            for path in field.compiled.partial_paths:
                for line, message in section.rules.warnings(field.partials.read(path)):
                    yield TemplateFinding("warning", TemplateFolder.shown(path), line, message)


def _rendering(
    project: Project, templates: Templates, template: str, section: TemplateSection, sample: dict[str, Any]
) -> Iterator[TemplateFinding]:
    missing_from = [
        (part, need, path) for part, need in required_values(section) if (path := need.missing_from(sample))
    ]
    for part, need, path in missing_from:
        yield _finding(part.fault(f"`{path}` is not in {SAMPLE}", need.line))
    if missing_from:
        return
    for count in (1, 3):
        context = sample_context(project, template, sample, section.locale, count)
        try:
            templates.render_section(template, section, context)
        except TemplateFault as fault:
            yield _finding(fault)
            return
        reads, sparse = templates.reads(template, section.channel), {}
        if "user" in reads:
            empty_profile = {**context.user, "name": "", "email": "", "phone": "", "attributes": {}}
            sparse["a user with an empty profile"] = replace(context, user=empty_profile)
        if "tenant" in reads:
            sparse["a tenant with no settings"] = replace(context, tenant=tenant_without_settings(sample))
        for whom, sparse_context in sparse.items():
            try:
                templates.render_section(template, section, sparse_context)
            except TemplateFault as fault:
                yield TemplateFinding("warning", fault.file, fault.line, f"for {whom}, {fault.message}")
