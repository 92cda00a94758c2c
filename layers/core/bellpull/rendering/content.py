"""Renders a section's fields, and has the channel make its content from them."""

from collections.abc import Mapping
from typing import Any

from markupsafe import Markup

from bellpull.channels.template_rules import ContentOptions, Texts
from bellpull.channels.text import sendable
from bellpull.domain.deliveries.content import Content
from bellpull.domain.errors import Unrenderable
from bellpull.rendering.context import RenderContext, locale_variables
from bellpull.rendering.formatting.filters import FormatSettings
from bellpull.rendering.locale_order import language_of
from bellpull.rendering.sources import TemplateFault, TemplateField, TemplateSection


def _run(
    field: TemplateField, section: TemplateSection, context: RenderContext, values: Mapping[str, Any]
) -> str:
    rules = section.rules
    formats = FormatSettings(
        context.locale,
        context.time_zone,
        section.locale,
        rules.after_format,
        rules.mark_value if field.escapes else str,
    )
    text = sendable(field.compiled.run(values, formats))
    return (rules.resolve_marks(text) if field.escapes else text).strip()


def _values(context: RenderContext) -> dict[str, Any]:
    return {
        **context.data,
        **({"count": context.count, "items": context.items} if context.count > 1 else {}),
        **({"tenant": context.tenant} if context.tenant else {}),
        "user": context.user,
        "unsubscribe_url": context.unsubscribe_url,
        "preferences_url": context.preferences_url,
    }


def render_fields(section: TemplateSection, context: RenderContext) -> Texts:
    if section.fault:
        raise section.fault.with_traceback(None)
    values = _values(context)
    texts = {name: _run(field, section, context, values) for name, field in section.fields.items()}
    # An optional field, such as a link or a sound, is no message by itself.
    if not any(texts.get(name) for group in section.rules.required for name in group):
        raise TemplateFault(section.file, section.line, "the message comes out empty")
    return texts


def build_content(section: TemplateSection, context: RenderContext, texts: Texts) -> Content:
    """Returns what the provider is given, within the channel's size limit."""
    # Only a channel with layouts shows these, and a catalogue takes over 10 ms to load.
    own = locale_variables(section.locale, context.catalogues) if section.rules.layout_field else {}

    def apply_layout(html: str, subject: str) -> str:
        if not section.layout:
            return html
        # The data replaces these, because a layout written for release 0.1.0 may read such keys from it.
        defaults = {**own, "is_security": False}
        fixed = {
            "content": Markup(html),
            "subject": subject,
            "locale": section.locale,
            "language": language_of(section.locale),
            # No data may give security mail a tenant's look.
            **({"is_security": True} if context.is_security else {}),
        }
        return _run(section.layout, section, context, defaults | _values(context) | fixed)

    options = ContentOptions(
        context.unsubscribe_url,
        own.get("unsubscribe_label", ""),
        apply_layout,
        own.get("text_direction") == "rtl",
    )
    try:
        return section.rules.build_content(texts, options)
    except Unrenderable as error:
        raise TemplateFault(section.file, section.line, str(error), error.reason) from None
