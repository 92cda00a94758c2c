"""A broadcast is rendered once for all who get the same text. Nobody may get what is someone else's."""

import re

from tests.support.links import links_of
from tests.support.plain import crowd, note, plain
from tests.support.releases import deploy, publish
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
