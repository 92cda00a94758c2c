"""A broadcast is rendered once for all who get the same text. Nobody may get what is someone else's."""

import re
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bellpull.domain.errors import Unrenderable
from bellpull.pipeline.releases.library import ChosenTemplates, ReleaseLibrary
from bellpull.pipeline.shared.content.compose import Composer
from bellpull.rendering import Templates
from bellpull.rendering.jinja import includes
from tests.support.links import links_of
from tests.support.plain import crowd, note, plain, texts
from tests.support.releases import activate, current, deploy, publish
from tests.support.templates import section

LINKS = '{% if preferences_url and unsubscribe_url %}<a href="{{ preferences_url }}">Settings</a>{% endif %}'


def files(html="<p>{{ text }}</p>", footer=""):
    return {
        "note/v1/en.toml": section("email", subject="Note", html=html),
        "_layouts/default.html": "{{ content }}" + LINKS + footer,
    }


def mails(bell, **body):
    """Broadcasts to users 1 and 2, and returns their mails in that order."""
    sent = note(bell, topic="all", **body)
    bell.settle()
    return sorted(bell.get(f"/_dev/outbox?notification_id={sent}").json["items"], key=lambda each: each["to"])


def test_each_recipient_gets_their_own_links_and_the_log_shows_none(start):
    bell = plain(start, "email", kind="social")
    crowd(bell, 2)
    tokens = bell.wiring.tokens
    for change in (lambda: deploy(bell, files()), lambda: publish(bell, files("<h1>{{ text }}</h1>"))):
        change()
        for user, mail in zip("12", mails(bell), strict=True):
            unsubscribe, preferences = (link.rpartition("/")[2] for link in links_of(mail))
            assert tokens.read_unsubscribe(unsubscribe).user_id == user
            assert tokens.read_preferences(preferences).user_id == user
            assert unsubscribe in mail["html"] and unsubscribe in mail["text"]
            logged = bell.get(f"/v1/users/{user}/deliveries").text
            assert "/unsubscribe/hidden" in logged and "/preferences/hidden" in logged
            assert unsubscribe not in logged and preferences not in logged


def test_what_a_template_makes_from_a_link_or_the_user_is_each_recipients_own(start):
    bell = plain(start, "email", kind="social")
    crowd(bell, 2)
    for made in (
        files(footer="[{{ preferences_url[-20:] }}]"),
        files(footer="{% set link = preferences_url %}[{{ link[-20:] }}]"),
        files(footer="{% set link %}{{ preferences_url }}{% endset %}[{{ link[-20:] }}]"),
        files("{{ preferences_url }}", footer="[{{ content[-20:] }}]"),
    ):
        deploy(bell, made)
        first, second = mails(bell)
        for mail in (first, second):
            assert f"[{links_of(mail)[1][-20:]}]" in mail["html"], made
    deploy(bell, files(footer="[{{ user.id }}]"))
    assert [re.search(r"\[(.)\]", mail["html"])[1] for mail in mails(bell)] == ["1", "2"]


def test_each_recipient_reads_times_in_their_own_zone(start):
    bell = plain(start, "email", kind="social")
    crowd(bell, 2, locale="de")
    bell.patch("/v1/users/2", {"time_zone": "Asia/Tokyo"})
    for source in ("text | time", "[text] | map('time') | first", "'2027-01-01T09:00:00Z' | time | trim"):
        deploy(bell, files(footer="[{{ " + source + " }}]"))
        sent = mails(bell, text="2027-01-01T09:00:00Z")
        assert [re.search(r"\[(.*)\]", mail["html"])[1] for mail in sent] == ["09:00", "18:00"], source


def test_a_published_template_is_compiled_within_its_limits_for_a_broadcast_too(start, monkeypatch):
    bell = plain(start, "email", kind="social")
    crowd(bell, 2)
    publish(bell, files("<p>{{ text | upper }}</p>"))
    monkeypatch.setattr(includes, "_MOST_UNTRUSTED_NODES", 1)
    assert mails(bell) == []
    assert "too much Jinja" in bell.get("/v1/users/1/deliveries").text


@pytest.mark.parametrize("change", ["rollback", "tenant"])
def test_a_change_in_the_middle_of_a_job_reaches_the_rest_of_its_recipients(start, change):
    def subject(words):
        return {"note/v1/en.toml": section("email", subject=words + " {{ tenant.name }}", html="Hi")}

    bell = plain(
        start, "email", template=subject("Right")["note/v1/en.toml"], email='{ type = "ses", rate = 2 }'
    )
    deploy(bell, {"note/v1/sample.json": '{"tenant": {"name": "Sample"}}'})
    crowd(bell, 4)  # one job, which sends them one by one
    bell.put("/v1/tenants/acme", {"name": "Acme"})
    good = current(bell)["id"]
    publish(bell, subject("Wrong"))
    bell.after_call(lambda call: call.operation == "SendEmail" and bell.service.clock.sleep(3))
    note(bell, topic="all", tenant="acme")
    bell.advance(1)
    assert texts(bell) == ["Wrong Acme"]
    if change == "rollback":
        activate(bell, good)
    else:
        bell.put("/v1/tenants/acme", {"name": "Apex"})
    bell.advance(60)
    assert texts(bell)[1:] == ["Right Acme" if change == "rollback" else "Wrong Apex"] * 3


VALUES = st.sampled_from(
    ["unsubscribe_url", "preferences_url"] * 4 + ["text", "user.id", "user.time_zone", "tenant.id", "'x'"]
)
EXPRESSIONS = VALUES | st.builds(
    str.format,
    st.sampled_from(
        [
            "{} or {}",
            "{} if {} else ''",
            "not {}",
            "{} ~ {}",
            "{} | length",
            "{}[-9:]",
            "{} < {}",
            "[{}, {}]",
            "{} | default({})",
            "{}.upper()",
            "text | time",
            "[text] | map('datetime') | first",
        ]
    ),
    VALUES,
    VALUES,
)
STATEMENTS = st.sampled_from(
    [
        "BODY",
        '<a href="BODY">Go</a>',
        "{% if TEST %}BODY{% endif %}",
        "{% if not TEST %}{% else %}BODY{% endif %}",
        "{% with %}BODY{% endwith %}",
        "{% with v = TEST %}{{ v | reverse }}BODY{% endwith %}",
        "{% filter upper %}BODY{% endfilter %}",
        "{% set v %}BODY{% endset %}{{ v | length }}",
        "{% macro m() %}BODY{% endmacro %}{{ m()[-9:] }}",
        "{% for v in [TEST] %}{{ v[-9:] }}BODY{% endfor %}",
        'BODY{% include "piece.html" %}',
        '{% filter reverse %}{% include "piece.html" %}{% endfilter %}',
    ]
)
SHOWN = EXPRESSIONS.map("{{{{ {} }}}}".format)
SOURCES = st.builds(
    lambda form, test, body: form.replace("TEST", f"({test})").replace("BODY", body),
    STATEMENTS,
    EXPRESSIONS,
    SHOWN,
)


def test_a_shared_message_is_the_one_that_each_recipient_would_get_alone(start):
    bell = plain(start, "email", kind="social")
    crowd(bell, 4)
    bell.patch("/v1/users/3", {"time_zone": "Asia/Tokyo"})
    bell.patch("/v1/users/4", {"locale": "de"})
    with patch.object(Composer, "render", autospec=True, side_effect=Composer.render) as render:
        mails(bell, text="2027-01-01T09:00:00Z", tenant="acme")
    contexts = [call.args[1] for call in render.call_args_list]
    kinds = set()

    def messages():
        composer = Composer(bell.wiring, sign_links=True)
        for context in contexts:
            try:
                rendered = composer.render(context)
            except Unrenderable as error:
                yield str(error)
            else:
                whole = repr((rendered.content, rendered.shown, rendered.unsubscribe_url))
                yield re.sub("x{30,}", "x", whole)  # where a published template may not put a link

    @settings(max_examples=60)
    @given(st.just("Hi") | SOURCES, SOURCES, SHOWN, st.booleans())
    def agree(html, footer, partial, trusted):
        templates = Templates(files(html, footer) | {"_partials/piece.html": partial}, "en")
        with patch.object(ReleaseLibrary, "choices", return_value=[ChosenTemplates(templates, trusted)]):
            shared = list(messages())
            kinds.add(templates.varies_by("note_v1", "email", "en"))
            with patch.object(templates, "varies_by", return_value="user"):
                assert shared == list(messages())

    agree()
    assert kinds == {"locale", "time_zone", "user"}
