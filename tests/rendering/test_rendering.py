import json
import subprocess
import sys
import zlib
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bellpull.domain.errors import Refused
from bellpull.paths import STARTER
from tests.support.templates import digest, failure, scene, section, starter

UNSUBSCRIBE = "https://example.com/unsubscribe/t0ken"


def test_a_bare_name_is_pinned_to_the_highest_version(project):
    templates = project({f"t/v{n}/en.toml": section("sms", body="x") for n in (9, 10)})
    assert (templates.resolve("t"), templates.resolve("t_v9")) == ("t_v10", "t_v9")
    assert templates.names() == ["t_v9", "t_v10"]
    with pytest.raises(Refused, match="t_v9, t_v10"):
        templates.resolve("t_v11")


@pytest.mark.parametrize("name", ["", "_layouts", "../templates/comment", "comment/v1", "comment\0"])
def test_a_name_is_never_a_path(name):
    with pytest.raises(Refused, match="order_shipped") as refusal:
        starter.resolve(name)
    assert refusal.value.code == "unknown_template"
    assert failure(starter.render, name, "push", scene())[0] == "no_template"
    assert starter.wording(name, "push", "en") == b""


@pytest.mark.parametrize(
    ("files", "locale", "chosen"),
    [
        ("en-US de", "en-CA", "en-US"),
        ("en de de-DE de-AT", "de-AT", "de-AT"),
        ("en de de-DE", "de-AT", "de"),
        ("en de-CH de-DE", "de-AT", "de-DE"),
        ("en de-CH de_de", "DE-de", "de_de"),
        ("en de-DE", "de", "de-DE"),
        ("en zh-CN zh-TW", "zh-HK", "zh-TW"),
        ("en zh-CN", "zh-TW", "en"),
        ("en zh zh-TW", "zh-Hant-TW", "zh-TW"),
        ("en zh zh-Hant", "zh-HK", "zh-Hant"),
        ("en sr-RS", "sr-Latn", "en"),
        ("de en-GB", "ja", "en-GB"),
        ("en qq-QQ", "qq", "qq-QQ"),
        ("en de", "not a locale", "en"),
        ("de fr", "ja", "de"),
        ("en id", "in_ID", "id"),
        ("en iw", "he-IL", "iw"),
        ("en fil", "tl", "fil"),
        ("en nb nn", "no", "nb"),
        ("en nb", "no-NO", "nb"),
        ("en no nn", "nb-NO", "no"),
        ("en nb", "nn", "nb"),
        ("en sr sr-Latn", "sh", "sr-Latn"),
        ("en en-GB", "en-UK", "en-GB"),
        ("en es es-419", "es-MX", "es-419"),
        ("en es-AR es-ES", "es-MX", "es-AR"),
        ("en pt pt-BR pt-PT", "pt-AO", "pt-PT"),
        ("en zh zh-HK zh-TW", "zh-MO", "zh-HK"),
        ("en zh zh-TW", "zh-HK", "zh-TW"),
    ],
)
def test_a_reader_gets_the_nearest_locale(project, files, locale, chosen):
    templates = project({name: section("sms", body=name) for name in files.split()})
    assert templates.render("t_v1", "sms", scene(locale=locale))["body"] == chosen


def test_a_locale_without_the_channel_falls_to_the_next(project):
    templates = project({"en": section("sms", body="en"), "de": section("slack", body="de")})
    assert templates.channels("t_v1") == {"sms", "slack"}
    assert templates.render("t_v1", "sms", scene(locale="de"))["body"] == "en"
    assert failure(templates.render, "t_v1", "push", scene())[0] == "no_template"


def test_a_name_has_entities_in_the_html_only(project):
    line = "Hi {{ user.name }}"
    text = section("email", subject=line, html=f"<p>{line}</p>") + section("push", title=line, body=line)
    templates = project({"en": text + section("sms", body=line)})
    person = scene(name="O'Neil & Co")
    plain = "Hi O'Neil & Co"
    html = "<p>Hi O&#39;Neil &amp; Co</p>"
    assert templates.render("t_v1", "email", person) == {"subject": plain, "html": html, "text": plain}
    assert templates.render("t_v1", "push", person) == {"title": plain, "body": plain}
    assert templates.render("t_v1", "sms", person)["body"] == plain


def test_slack_escapes_values_once_and_keeps_the_authors_markup(say):
    source = "<https://example.com|Open> {% set it %}{{ x }}{% endset %}{{ it }}"
    said = say(source, {"x": '<!channel> O\'Neil & "Co" &#39;'}, "slack")
    assert said == '<https://example.com|Open> &lt;!channel&gt; O\'Neil &amp; "Co" &amp;#39;'


@pytest.mark.parametrize(
    ("source", "data", "said"),
    [
        (
            "{{ o.items }} {{ o.keys }} {{ o['values'] }}",
            {"o": {"items": 1, "keys": 2, "values": 3}},
            "1 2 3",
        ),
        ("{{ o.items | default('-') }}{{ o['keys'] is defined }}", {"o": {}}, "-false"),
        ("{% for k, v in o.items() %}{{ k }}={{ v }}{% endfor %}", {"o": {"a": 1}}, "a=1"),
        ("{{ count }} {{ items[0] }} {{ range }}", {"count": 7, "items": ["x"], "range": "y"}, "7 x y"),
        ("{% for n in range(2) %}{{ n }}{% endfor %}", {}, "01"),
        ("[{{ x }}{{ x ~ '' }}{{ x | upper }}{{ [x] | join }}{{ x | money('EUR') }}]", {"x": None}, "[]"),
        ("{{ x is none }} {{ x | default('-') }} {{ a.b.c | default('-') }}", {"x": None}, "true - -"),
        ("{{ user.id }}[{{ unsubscribe_url }}]", {"user": {"id": "2"}, "unsubscribe_url": "x"}, "1[]"),
        ("{{ x }} {{ y }}", {"x": 8812.0, "y": 1.5}, "8812 1.5"),
        ("{{ x }}", {"x": "{{ 1 + 1 }}"}, "{{ 1 + 1 }}"),
        ("{{ x }}", {"x": "a\0b\ud83d"}, "ab"),
    ],
)
def test_data_reads_as_data(say, source, data, said):
    assert say(source, data) == said


@pytest.mark.parametrize(
    ("source", "value", "locale", "said"),
    [
        ("x | datetime", "2027-03-01T23:30:00Z", "de-DE", "02.03.2027, 00:30"),
        ("x | date('long')", "2027-03-01", "en-GB", "1 March 2027"),
        ("x | time", "2027-03-01T09:00", "de", "09:00"),
        ("x | time", 0, "de", "01:00"),
        ("x | date", "1803010100", "de", "19.02.2027"),
        ("x | datetime('d.M. HH:mm')", "2027-07-01T12:00:00-04:00", "de", "1.7. 18:00"),
        ("x | number", 1234.5678, "de", "1.234,5678"),
        ("x | number(1)", "1234567.25", "en-IN", "12,34,567.3"),
        ("x | number", 1234.5, "qq-QQ", "1,234.5"),
        ("x | number", 1234.5, "de-JP", "1.234,5"),
        ("x | money('eur')", 1234.5, "de", "1.234,50\u00a0€"),
        ("x | money('USD', minor=true)", 1999, "en", "$19.99"),
        ("x | money('JPY', minor=true)", 1999, "en", "¥1,999"),
        ("x | plural('parcel', 'parcels')", 1, "ja", "parcel"),
        ("x | plural('parcel', 'parcels')", 0, "fr", "parcels"),
    ],
)
def test_filters_follow_the_readers_locale_and_zone(say, source, value, locale, said):
    assert say("{{ " + source + " }}", {"x": value}, locale=locale, zone="Europe/Berlin") == said


def test_plurals_know_more_than_two_forms(project):
    templates = project(
        {"pl": section("sms", body="{{ n | plural(one='a', few='b', many='c', other='d') }}")}
    )
    bodies = [templates.render("t_v1", "sms", scene({"n": n}, "pl"))["body"] for n in (1, 22, 5, 1.5)]
    assert bodies == list("abcd")


def test_a_formatted_price_or_time_leaves_an_sms_in_the_cheap_alphabet(say):
    assert say("{{ 5 | money('EUR') }}", channel="sms", locale="de") == "5,00 €"
    assert say("{{ 0 | time }}", channel="sms") == "12:00 AM"


def test_subjects_and_titles_are_one_line(project):
    text = section("email", subject="{{ x }}", text="{{ x }}") + section("push", title="{{ x }}")
    templates, data = project({"en": text}), scene({"x": "a \r\nBcc: <b>\u2028c"})
    mail = templates.render("t_v1", "email", data)
    assert mail["subject"] == templates.render("t_v1", "push", data)["title"] == "a Bcc: <b> c"
    assert "&lt;b&gt;" in mail["html"]


@pytest.mark.parametrize("url", ["javascript:alert(1)", " JaVa\tScript:x", "\x01data:text/html,x", ""])
@pytest.mark.parametrize("channel", ["push", "inbox"])
def test_a_link_that_would_run_code_is_left_out(channel, url):
    data = {"author": "A", "text": "B"}
    assert "url" not in starter.render("comment_v1", channel, scene(data | {"url": url}))
    assert starter.render("comment_v1", channel, scene(data | {"url": "shop://1"}))["url"] == "shop://1"
    mail = starter.render("comment_v1", "email", scene(data | {"url": url}))
    assert ":" not in mail["html"].partition('class="button" href=')[2].partition(">")[0]
    assert mail["text"].endswith("Reply")


@pytest.mark.parametrize(
    "source",
    [
        "{{ absent }}",
        "{{ [absent] }}",
        "{{ prices[x] }}",
        "{{ x | money('EUR') }}",
        "{{ 1 | money(x) }}",
        "{{ x | date }}",
        "{{ 0 | date(x) }}",
        "{{ [1].index(x) }}",
        "{{ x.upper }}",
        "{{ 1 / 0 }}",
        "{{ '9.99' * 3 }}",
        "{{ x.__class__ }}",
        "{{ prices.clear() }}",
        "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
        "{% include 'bellpull.toml' %}",
        "{% if false %}{{ x | nosuch }}{% endif %}",
        "{{ x",
    ],
)
def test_any_error_names_file_and_line_and_no_value(project, source):
    templates = project({"en": f'# note\n[sms]\nbody = """\nHello\n{source}"""\n'})
    reason, detail = failure(templates.render, "t_v1", "sms", scene({"x": "cs3cret", "prices": {}}))
    assert reason == "render_error"
    assert detail.startswith("templates/t/v1/en.toml:5: ")
    assert "s3cret" not in detail


def test_a_broken_locale_fails_its_own_readers_only(project):
    templates = project({"en": section("sms", body="ok"), "de": "[sms]\nbody = oops"})
    assert templates.render("t_v1", "sms", scene())["body"] == "ok"
    assert "de.toml:2" in failure(templates.render, "t_v1", "sms", scene(locale="de"))[1]
    assert (templates.missing("t_v1", ["sms"], {}), templates.reads("t_v1", "sms")) == ([], frozenset())


def test_an_empty_message_is_not_sent(say):
    assert failure(say, "{{ x }}", {"x": " "}, "sms")[0] == "render_error"


@pytest.mark.parametrize(
    ("source", "channel"),
    [
        ("{{ 'a' * 1531 }}", "sms"),
        ("{{ 'a' * 40001 }}", "slack"),
        ("{{ 'a' * 100001 }}", "inbox"),
        ("{{ 'a' * 10 ** 12 }}", "push"),
        ("{{ 9 ** (9 ** 9) }}", "push"),
        (
            "{% for a in range(9999) %}{% for b in range(9999) %}{{ 'a' * 999 }}{% endfor %}{% endfor %}",
            "push",
        ),
    ],
)
def test_too_much_text_is_refused(say, source, channel):
    assert failure(say, source, channel=channel)[0] == "too_large"


def test_an_outsized_email_is_refused():
    data = {"author": "A", "text": "word " * 40_000}
    assert failure(starter.render, "comment_v1", "email", scene(data))[0] == "too_large"


@pytest.mark.parametrize(
    ("source", "data", "missing"),
    [
        ("{{ a }}{{ b }}{{ user.name }}{{ preferences_url }}", {"a": None}, ["b"]),
        ("{{ o.total }}{{ o.items }}{{ o.l[0].n }}", {"o": {"l": []}}, ["o.items", "o.l[0].n", "o.total"]),
        ("{{ o.total }}", {"o": 5}, ["o.total"]),
        ("{{ a | default('') }}{{ o.x | default(b) | d('') }}.", {}, []),
        ("{{ a | default(b) }}", {}, ["b"]),
        ("{{ a | default(b) }}", {"a": 1}, []),
        ("{% if a is defined %}{{ a.b }}{% endif %}.", {}, []),
        ("{% if a is defined %}{{ a.b }}{% endif %}", {"a": {}}, ["a.b"]),
        ("{% if a is defined %}.{% endif %}{{ a }}", {}, ["a"]),
        ("{% if a is not defined %}.{% else %}{{ a }}{% endif %}", {}, []),
        ("{% if a is defined and a > 1 %}{{ a }}{% endif %}.", {}, []),
        ("{% if gift %}{{ note }}{% endif %}", {}, ["gift"]),
        ("{% if gift %}{{ note }}{% endif %}.", {"gift": False}, []),
        ("{% if gift %}{{ note }}{% endif %}", {"gift": True}, ["note"]),
        ("{% if k == 1 %}{{ a }}{% elif k in [2, 3] %}{{ b }}{% else %}{{ c }}{% endif %}", {"k": 2}, ["b"]),
        ("{{ a if user.name else '.' }}", {}, ["a"]),
        (
            "{% for l in lines %}{{ l.n }}{{ loop.index }}{{ unit }}{% endfor %}",
            {"lines": [{"n": 1}]},
            ["unit"],
        ),
        ("{% set n = n | title %}{% set m = 1 %}{{ n }}{{ m }}", {}, ["n"]),
        ("{% macro m(a) %}{{ a }}{{ b }}{% endmacro %}{{ m(1) }}", {}, ["b"]),
        ("{{ a.upper() }}{{ o.get('x') }}{{ range(1) | list }}", {"a": "x", "o": {}}, []),
    ],
)
def test_what_data_lacks_is_known_before_rendering(project, source, data, missing):
    templates = project({"en": section("sms", body=source)})
    assert templates.missing("t_v1", ["sms"], data) == missing
    if not missing:
        assert templates.render("t_v1", "sms", scene(data))["body"]


def test_needs_span_locales_and_layouts_but_only_the_channels_asked_for(project):
    mail = section("email", subject="{{ a }}", html="x") + section(
        "digest.email", subject="{{ d }}", html="x"
    )
    layout = "{{ brand }}{{ subject }}{{ content }}{{ user.name }}"
    german = section("email", subject="{{ b }}", html="x") + section("sms", body="{{ c }}")
    templates = project({"en": mail, "de": german, "_layouts/default.html": layout})
    assert templates.missing("t_v1", ["email"], {}) == ["a", "b", "brand"]
    assert templates.reads("t_v1", "email") == {"a", "b", "d", "brand", "user", "unsubscribe_url"}
    assert templates.reads("t_v1", "sms") == {"c"}


expressions = st.recursive(
    st.sampled_from(["a", "b", "o.x", "o.items", "a is defined", "o.x is undefined", "b | default(0)", "1"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["({}) and ({})", "({}) or ({})", "not ({})", "({}) if ({}) else a", "({}) == ({})"]),
        inner,
        inner,
    ),
    max_leaves=4,
)
scalars = st.sampled_from([0, 1, "x"])


@settings(max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    expressions,
    expressions,
    st.fixed_dictionaries(
        {}, optional={"a": scalars, "b": scalars, "o": st.dictionaries(st.just("x"), scalars)}
    ),
)
def test_data_is_refused_exactly_when_it_cannot_be_rendered(project, test, shown, data):
    templates = project({"en": section("sms", body=f".{{% if ({test}) %}}{{{{ {shown} }}}}{{% endif %}}")})
    if templates.missing("t_v1", ["sms"], data):
        assert failure(templates.render, "t_v1", "sms", scene(data))[0] == "render_error"
    else:
        assert templates.render("t_v1", "sms", scene(data))["body"].startswith(".")


@pytest.mark.parametrize(
    ("fields", "html"),
    [
        ({"html": "<p>{{ content }}</p>"}, "<main><p>&lt;</p></main>"),
        ({"html": "<p>x</p>", "layout": "bare"}, "<div><p>x</p></div>"),
        ({"html": "<p>x</p>", "layout": False}, "<p>x</p>"),
        ({"html": "<html>x</html>"}, "<html>x</html>"),
    ],
)
def test_a_fragment_gets_the_default_layout_unless_it_names_another(project, fields, html):
    layouts = {
        "_layouts/default.html": "<main>{{ content }}</main>",
        "_layouts/bare.html": "<div>{{ content }}</div>",
    }
    templates = project({"en": section("email", subject="s", **fields)} | layouts)
    assert templates.render("t_v1", "email", scene({"content": "<"}))["html"] == html


def test_data_replaces_a_layouts_labels_and_direction_but_cannot_deny_security(project):
    layout = (
        "{{ content }}|{{ unsubscribe_label }}|{{ preferences_label }}|{{ text_direction }}|{{ is_security }}"
    )
    templates = project({"en": section("email", subject="s", html="x"), "_layouts/default.html": layout})

    def framed(data, is_security=False):
        return templates.render("t_v1", "email", replace(scene(data), is_security=is_security))["html"]

    own = {"unsubscribe_label": "Stop", "preferences_label": "Mine", "text_direction": "auto"}
    assert framed({}) == "x|Unsubscribe|Notification settings|ltr|false"
    assert framed(own | {"is_security": "deposit"}) == "x|Stop|Mine|auto|deposit"
    assert framed(own | {"is_security": False}, is_security=True) == "x|Stop|Mine|auto|true"


def test_the_text_part_keeps_links_and_both_parts_offer_to_unsubscribe(project):
    html = '<p>Grüße: <a href="https://example.com/?a=1&amp;b=2">look</a>!</p><p>Bye</p>'
    templates = project({"de": section("email", subject="s", html=html)})
    mail = templates.render("t_v1", "email", scene(unsubscribe_url=UNSUBSCRIBE))
    assert mail["text"] == f"Grüße: look (https://example.com/?a=1&b=2)!\n\nBye\n\nAbmelden: {UNSUBSCRIBE}"
    assert mail["html"] == f'{html}<p><a href="{UNSUBSCRIBE}">Abmelden</a></p>'


def test_the_starter_layout_offers_to_unsubscribe_only_where_one_can():
    data = {"follower": "Sam"}
    assert "Unsubscribe" not in str(starter.render("new_follower_v1", "email", scene(data)))
    mail = starter.render("new_follower_v1", "email", scene(data, unsubscribe_url=UNSUBSCRIBE))
    assert (mail["html"].count(UNSUBSCRIBE), mail["text"].count(UNSUBSCRIBE)) == (1, 1)


def test_a_digest_form_says_the_exact_count():
    items = [{"follower": f"F{n}"} for n in range(100)]
    push = starter.render("new_follower_v1", "push", digest(items, 250, locale="de"))
    assert push["title"] == "250 neue Follower"
    assert push["body"] == "F99 und 249 weitere Personen folgen dir jetzt."
    assert "And 150 more." in starter.render("new_follower_v1", "email", digest(items, 250))["text"]
    assert starter.render("new_follower_v1", "push", digest(items[:1]))["title"] == "New follower"


def test_without_a_digest_form_the_items_are_listed_and_none_goes_uncounted(project):
    templates = project({"de": section("push", title="Neu", body="{{ x }}")})
    push = templates.render("t_v1", "push", digest([{"x": "a"}, {"other": 1}, {"x": "b"}], 7))
    assert push == {"title": "7 neue Benachrichtigungen", "body": "Neu: b\nNeu: a\nund 5 weitere"}


@pytest.mark.parametrize("channel", ["email", "sms", "inbox", "slack"])
@pytest.mark.parametrize("carrier", ["<UPS>", "'あ" * 9000], ids=len)
def test_a_built_in_digest_of_any_size_fits_its_channel(channel, carrier):
    items = [{"order_id": 7000 + n, "carrier": carrier} for n in range(100)]
    content = starter.render("order_shipped_v3", channel, digest(items, 10_000))
    assert "10000 new notifications" in str(content) and "7099" in str(content)
    assert "<UPS>" not in content.get("html", "") and (channel != "slack" or "<UPS>" not in content["body"])


def test_the_wording_shrinks_a_logged_email():
    data = {"order_id": 8812, "carrier": "UPS"}
    mail = starter.render("order_shipped_v3", "email", scene(data, "de", preferences_url=UNSUBSCRIBE))
    packer = zlib.compressobj(zdict=starter.wording("order_shipped_v3", "email", "de"))
    logged = json.dumps(mail, ensure_ascii=False, separators=(",", ":")).encode()
    assert len(packer.compress(logged) + packer.flush()) < 200


def test_a_push_loads_no_library_for_html_or_locales():
    program = f"""
import sys, pathlib
from bellpull.rendering import RenderContext, Templates
templates = Templates.from_folder(pathlib.Path({str(STARTER)!r}) / "templates", "en")
templates.channels(templates.resolve("comment"))
assert "jinja2" not in sys.modules
templates.render("comment_v1", "push", RenderContext({{"author": "A", "text": "B"}}, {{}}, "en-US", "UTC"))
assert not {{"babel", "inscriptis", "lxml"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
