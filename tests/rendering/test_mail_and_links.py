"""Values in an email's two parts and in Slack's links, the direction of writing, and the built-in digest."""

import re
from html import unescape
from urllib.parse import unquote

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from lxml import html as lxml_html

from bellpull.paths import STARTER
from tests.support.templates import digest, scene, section, starter

seeded = settings(max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture])
TRAPS = [
    "&",
    "&amp;",
    "&reg",
    "&copy=",
    "&#10;",
    "&#124;",
    "&lt;",
    "<br>",
    "<!--",
    "|",
    '"',
    "'",
    "{{",
    "%7C",
]
words = st.lists(
    st.sampled_from(TRAPS) | st.characters(categories=["L", "M", "N", "P", "S"]), min_size=1, max_size=5
).map("".join)
texts = st.lists(st.lists(words, min_size=1, max_size=3).map(" ".join), min_size=1, max_size=3).map("\n".join)
urls = words.map("https://example.com/p?id=1&region=eu&q={}".format)


def as_a_browser_shows(html):
    page = lxml_html.document_fromstring(html.replace("\n", " "))
    for line_break in page.iter("br"):
        line_break.text = "\n"
    return page.body.text_content()


@seeded
@given(texts, st.sampled_from(["comment_v1", "campaign_v1"]))
def test_a_values_text_survives_into_both_parts(text, template):
    mail = starter.render(template, "email", scene({"author": "A", "headline": "H", "text": text}))
    assert f"\n{text}\n" in mail["text"]
    assert text in as_a_browser_shows(mail["html"])


@seeded
@given(urls)
def test_a_url_survives_in_both_parts(url):
    mail = starter.render("comment_v1", "email", scene({"author": "A", "text": "B", "url": url}))
    assert mail["text"].endswith(f"Reply ({url})")
    assert lxml_html.fromstring(mail["html"]).find_class("button")[0].get("href") == url


@seeded
@given(urls, words)
def test_a_url_survives_in_a_slack_link(say, url, label):
    body = say("<{{ url }}|{{ label }}> {{ label }}", {"url": url, "label": label}, "slack")
    address, shown, after = re.fullmatch(r"<([^<>|]*)\|([^<>]*)> ([^<>]*)", body).groups()
    assert (unquote(unescape(address)), unescape(shown), unescape(after)) == (unquote(url), label, label)


@pytest.mark.parametrize(
    ("source", "html"),
    [
        ("<p>\n{{ x }}\n</p>", "<p>\na<br><br>b\n</p>"),
        ("{{ x | e }} {{ x | urlize }} {{ x ~ '<' }}", "a<br><br>b a<br><br>b a<br><br>b&lt;"),
        ("{% set y %}{{ x }}{% endset %}{{ y }}", "a<br><br>b"),
        ('<p title="> {{ x }}">.</p>', '<p title="> a\n\nb">.</p>'),
        ("{{ x | safe }}", "a\r\n\nb"),
    ],
)
def test_a_line_break_becomes_a_tag_only_in_a_values_text(project, source, html):
    templates = project({"en": section("email", subject="s", html=source)})
    assert templates.render("t_v1", "email", scene({"x": "a\r\n\nb"}))["html"] == html


@pytest.mark.parametrize(
    ("layout", "html"),
    [
        ((STARTER / "templates/_layouts/default.html").read_text(), "<p>שלום</p>"),
        ('<html lang="{{ locale }}"><body><p>Acme</p>{{ content }}</body></html>', "<p>שלום</p>"),
        ("<div><p>Acme</p>{{ content }}</div>", "<p>שלום</p>"),
        (None, "<p>שלום</p>"),
        (None, "<!doctype html><html><body><p>שלום</p></body></html>"),
    ],
    ids=["the starter's", "a layout without dir", "a fragment as layout", "no layout", "a whole document"],
)
def test_mail_runs_in_the_direction_of_its_file(project, layout, html):
    files = dict.fromkeys(("he", "en"), section("email", subject="s", html=html))
    templates = project(files | ({"_layouts/default.html": layout} if layout else {}))

    def directions(locale):
        mail = templates.render(
            "t_v1", "email", scene(locale=locale, unsubscribe_url="https://example.com/u")
        )
        shown = lxml_html.document_fromstring(mail["html"]).iter("p", "a")
        return {each.xpath("string(ancestor::*[@dir][1]/@dir)") or "ltr" for each in shown}

    assert directions("he-IL") == directions("iw") == {"rtl"}
    assert directions("ar") == {"ltr"}  # there is no Arabic file, so the text is English


def test_a_digest_says_each_headline_once_and_keeps_each_link():
    items = [
        {"headline": f"Sale {n}", "text": f"{n}0% off", "url": f"https://example.com/{n}"} for n in (1, 2)
    ]
    mail = starter.render("campaign_v1", "email", digest(items))
    assert [line for line in mail["text"].splitlines() if line] == [
        "2 new notifications",
        *("Sale 2", "20% off", "Take a look (https://example.com/2)"),
        *("Sale 1", "10% off", "Take a look (https://example.com/1)"),
    ]
    assert mail["html"].count("<h1") == 1 and "Acme" in mail["html"]


@pytest.mark.parametrize(
    "html",
    [
        "<h1>Your order is on its way</h1><p>Hello {{ user.name }},</p><p>Box {{ n }}.</p><p>Yours, Acme</p>",
        "<p>Hello {{ user.name }}, Box {{ n }}.</p><p>Yours, Acme</p>",
        "<p>Hello {{ user.name }},<br>Box {{ n }}.</p><p>Yours, Acme</p>",
    ],
)
def test_a_digest_greets_and_signs_once(project, html):
    templates = project({"en": section("email", subject="Order {{ n }} is on its way", html=html)})
    mail = templates.render("t_v1", "email", digest([{"n": 1}, {"n": 2}], 3, name="Ann"))
    assert [line for line in mail["text"].splitlines() if line] == [
        *("3 new notifications", "Hello Ann,"),
        *("Order 2 is on its way", "Box 2.", "Order 1 is on its way", "Box 1."),
        *("and 1 more", "Yours, Acme"),
    ]


@seeded
@given(st.lists(texts, min_size=2, max_size=3, unique=True))
def test_a_digest_keeps_the_text_of_each_item(written):
    mail = starter.render(
        "campaign_v1", "email", digest([{"headline": "Headline", "text": t} for t in written])
    )
    assert all(text in mail["text"] for text in written)
