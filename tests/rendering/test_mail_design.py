"""The filters for a mail's design, and what the starter's layout takes from a tenant."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import html as lxml_html

from bellpull.rendering.formatting.mail import hex_colour, https_url, text_colour
from tests.support.templates import digest, failure, scene, section, starter

seeded = settings(max_examples=100)
LOGO = "https://cdn.example.com/logo.png?v=2&size=64"


def mention(name="Initech", **attributes):
    tenant = {"id": "initech", "name": name, "attributes": attributes}
    return starter.render("mention_v1", "email", scene(starter.sample("mention"), tenant=tenant))["html"]


def test_mail_takes_a_tenants_name_logo_and_colour_without_its_style_element():
    page = lxml_html.fromstring(mention("<b>Initech</b>", colour="#FD0", logo=LOGO))
    assert page.find_class("brand")[0].text_content() == "<b>Initech</b>"
    assert page.xpath("//img/@src") == [LOGO]
    assert page.find_class("button")[0].get("style").endswith("background: #ffdd00; color: #000000;")


@pytest.mark.parametrize(
    "value",
    [
        *("red; background: url(https://example.com/x)", '#fff" onload="x', "#ffffff;", "#12345", "", None),
        *("javascript:alert(1)", "data:image/png,x", "http://example.com/a.png", "//example.com/a.png"),
        *('https://example.com/a" onerror="x', "https://a@example.com/", "https://example.com/a\n"),
        *(123456, True, ["#fff"], {"url": LOGO}),
    ],
)
def test_a_colour_or_logo_that_is_not_one_is_ignored(value):
    assert mention(colour=value, logo=value) == mention()


@pytest.mark.parametrize("tenant", [{"id": "t", "name": "", "attributes": {}}, "a caller's own", None, 7])
def test_a_tenant_with_no_settings_gets_the_products_look(tenant):
    data = {"inviter": "Ada", "url": "https://example.com/join"}
    plain = starter.render("invitation_v1", "email", scene(data))
    assert plain["subject"] == "Ada invited you to Acme"
    assert starter.render("invitation_v1", "email", scene(data | {"tenant": tenant})) == plain


def test_security_mail_takes_nothing_from_a_tenant_and_previews_no_code(bell):
    bell.user("u", email="u@example.com")
    bell.put("/v1/tenants/t", {"name": "Initech", "attributes": {"colour": "#b00", "logo": LOGO}})
    bell.send(user_id="u", tenant="t", category="login_code", channels=["email"], data={"code": "493817"})
    bell.send(user_id="u", tenant="t", category="campaign", channels=["email"], data={"headline": "Sale"})
    bell.settle()
    mails = {mail["subject"]: mail["html"] for mail in bell.outbox("email")}
    marks = re.compile("Initech|#bb0000|logo.png")
    assert len(set(marks.findall(mails["Sale"]))) == 3
    assert not marks.search(mails["Your Acme login code"])
    assert mails["Your Acme login code"].count("493817") == 1


@seeded
@given(st.binary(min_size=3, max_size=3))
def test_text_is_readable_on_any_colour(rgb):
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in (b / 255 for b in rgb)]
    light = 0.05 + sum(c * weight for c, weight in zip(linear, (0.2126, 0.7152, 0.0722), strict=True))
    assert {"#ffffff": 1.05 / light, "#000000": light / 0.05}[text_colour(f"#{rgb.hex()}")] >= 4.5


@seeded
@given(st.sampled_from(["#", "#abc", "https://", "https://example.com/"]), st.text("af09\"'();<>\\ \n/é@"))
def test_no_colour_or_url_can_end_its_attribute(start, rest):
    assert re.fullmatch("|#[0-9a-f]{6}", hex_colour(start + rest))
    assert not set(https_url(start + rest)) & set("\"'()<>\\ \n")


def rendered(project, source, data=None):
    return project({"en": section("email", subject="s", html=source)}).render("t_v1", "email", scene(data))


@pytest.mark.parametrize(
    ("html", "styled"),
    [
        ("<p>a</p><pre>b</pre>", '<p style="margin: 0;">a</p><pre>b</pre>'),
        (
            "<p class='x big' style='top: 1'>a",
            "<p style=\"margin: 0; font: &#34;A&#34;; top: 1\" class='x big'>a",
        ),
        ('<b title="class=big >">a</b>', '<b title="class=big >">a</b>'),
        ("{{ text }}", "&lt;p&gt;"),
    ],
)
def test_inline_css_styles_tags_and_classes_but_not_values(project, html, styled):
    source = (
        f"""{{% filter inline_css('p {{ margin: 0 }} .big {{ font: "A"; }}') %}}{html}{{% endfilter %}}"""
    )
    assert rendered(project, source, {"text": "<p>"})["html"] == styled


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("{{ 'a' | inline_css('td p { margin: 0 }') }}", "render_error"),
        ("{{ 'red' | text_colour }}", "render_error"),
        ("{{ ('<p>' * 9000) | safe | inline_css('p {' ~ 'a' * 90000 ~ '}') }}", "too_large"),
    ],
)
def test_a_design_filter_refuses_what_it_cannot_do(project, source, reason):
    assert failure(rendered, project, source)[0] == reason


def test_the_preheader_is_the_first_words_after_the_headline():
    preview = lxml_html.fromstring(mention()).body[0].text.strip("\n\u200c\xa0")
    assert preview == "In Launch checklist: @Sam could you look over the pricing copy before Thursday?"


@pytest.mark.parametrize(("template", "rest"), [("mention_v1", 240), ("weekly_summary_v1", 220)])
def test_a_long_digest_counts_what_it_leaves_out_and_is_not_clipped_by_gmail(template, rest):
    items = [starter.sample(template) | {"task": f"Task {n}", "text": "long " * 999} for n in range(100)]
    mail = starter.render(template, "email", digest(items, 250))
    assert "Task 99" in mail["text"] and mail["text"].count("Task ") == 250 - rest
    assert f"And {rest} more." in mail["text"] and len(mail["html"]) < 100_000


def test_a_broadcast_stores_one_dictionary_for_all_its_languages(bell):
    locales = ["en", "de", "fr", "ja", "ar"]
    for locale in locales:
        bell.user(locale, email=f"{locale}@example.com", preferences={"locale": locale})
    bell.send(
        user_ids=[*locales, *range(100)], category="campaign", channels=["email"], data={"headline": "!"}
    )
    bell.settle()
    assert len({mail["text"][:20] for mail in bell.outbox("email")}) == 5
    assert sum(item["pk"]["S"].startswith("wording#") for item in bell.scan("state")) == 1
