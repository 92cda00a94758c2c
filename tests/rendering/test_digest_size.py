"""The built-in digest, when its items take more room than it has."""

from tests.support.templates import digest, section


def test_a_digest_lists_its_newest_item_even_if_that_fills_it(project):
    # The digest writes each & as an entity, which makes the item five times as long.
    templates = project({"en": section("email", subject="{{ text }}", html="&" * 19_000)})
    mail = templates.render("t_v1", "email", digest([{"text": "Older"}, {"text": "Newest"}]))
    assert "Newest" in mail["text"] and "and 1 more" in mail["text"]
