"""The fixed text that the delivery log compresses a message against."""

import tracemalloc

import pytest

from bellpull.rendering import Templates
from tests.support.templates import section


def test_a_send_in_a_second_language_stores_no_further_dictionary(bell):
    for locale in ("en", "de", "ar"):
        bell.user(locale, [f"token-{locale}"], email=f"{locale}@example.com", locale=locale)
        data = {"order_id": 8812, "carrier": "UPS"}
        bell.send(user_id=locale, category="order_shipped", channels=["email", "push"], data=data)
        bell.settle()
    assert len({mail["subject"] for mail in bell.outbox("email")}) == 3
    puts = [call.params["Item"]["pk"]["S"] for call in bell.aws_calls if call.operation == "PutItem"]
    assert sum(key.startswith("wording#") for key in puts) == 2  # one for each channel


def test_languages_that_do_not_fit_in_one_dictionary_each_get_their_own(project):
    templates = project({each: section("inbox", body=f"{each} " * 3000) for each in ("en", "de")})
    german = templates.wording("t_v1", "inbox", "de")
    assert b"de de" in german and b"en en" not in german


@pytest.mark.parametrize(
    ("subject", "html", "comment"),
    [
        ("Hi", " " * 90_000, ""),
        ("Hi", "{% raw %}" + "{" * 90_000 + "{% endraw %}", ""),
        ("Hi", "a" * 90_000, "{{ content }}" * 900),
        ("a" * 90_000, "", "{{ subject }}" * 900),
    ],
    ids=["spaces", "braces", "contents", "subjects"],
)
def test_an_odd_template_takes_little_work_though_no_limit_on_rendering_applies(subject, html, comment):
    files = {
        "t/v1/en.toml": section("email", subject=subject, html=f"Hello{html}you"),
        "_layouts/default.html": "{{ content }}{# " + comment + " #}Goodbye",
    }
    tracemalloc.start()
    wording = Templates(files, "en").wording("t_v1", "email", "en")  # quadratic work would take minutes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert wording and peak < 40_000_000
