"""The fixed text that the delivery log compresses a message against."""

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
