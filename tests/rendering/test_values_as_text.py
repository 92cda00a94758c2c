"""How lists, numbers, money and times reach a person."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bellpull.rendering import Templates
from bellpull.rendering.formatting.date_patterns import pattern_advice
from bellpull.rendering.formatting.values import BadTemplateValue, read_moment
from tests.support.templates import failure, scene, section

WAYS_TO_PRINT = [
    "x",
    "x ~ ''",
    "[x] | join",
    "''.join([x])",
    "x | string",
    "x | trim",
    "x | e",
    "'%s' | format(x)",
    "'%s' % (x,)",
    "'%(a)s' % {'a': x}",
    "'{}'.format(x)",
    "'{a}'.format(a=x)",
    "'?' | replace('?', x)",
]


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ([], ""),
        (["tea", "milk"], "tea and milk"),
        (["tea", None, 2.0, 0.5], "tea, 2, and 0.5"),
        ({"size": "M", "extras": ["a", "b"]}, "size: M, extras: a and b"),
        ({}, ""),
        (None, ""),
        (True, "true"),
        (1e16, "10000000000000000"),
        (1e-7, "0.0000001"),
        (0.1 + 0.2, "0.3"),
    ],
    ids=repr,
)
def test_no_way_of_printing_a_value_shows_pythons_notation(say, value, shown):
    source = "".join(f"[{{{{ {way} }}}}]" for way in WAYS_TO_PRINT)
    assert say(source, {"x": value}) == f"[{shown}]" * len(WAYS_TO_PRINT)


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("('a', 'b')", "a and b"),
        ("['a', 'b'] | map('upper')", "A and B"),
        ("{'a': 1, 'b': 2}.keys()", "a and b"),
        ("'x' ~ none ~ (1 > 2)", "xfalse"),
        ("0.1 + 0.2", "0.3"),
        ("100.1 - 100", "0.1"),
        ("0.1 + 0.2 == 0.3", "true"),
        ("(1.15 * 100) | int", "115"),
        ("[100.1, -100] | sum", "0.1"),
        ("6 / 2", "3"),
        ("2.675 | round(2)", "2.68"),
        ("2.5 | round", "3"),
        ("1.1 | round(2, 'ceil')", "1.1"),
        ("'%.2f' | format(2.675)", "2.68"),
        ("'{:.2f} {:03d}'.format(1.005, 7)", "1.01 007"),
        ("'{:,} {:>4}'.format(1234.5, 0.1 + 0.2)", "1,234.5  0.3"),
        ("'%d' % true", "1"),
        ("0.30000000000000004 | number", "0.3"),
        ("{'a': true, 'b': 1e16} | urlencode", "a=true&b=10000000000000000"),
        ("100000 | money('IDR', minor=true)", "IDR1,000"),
        ("5000 | money('IQD', minor=true)", "IQD5"),
        ("1500 | money('KWD', minor=true)", "KWD1.500"),
        ("150 | money('DEM', minor=true)", "DEM1.50"),
        ("1500 | money('IQD', minor=true)", "IQD1.500"),
        ("100050 | money('IDR', minor=true)", "IDR1,000.50"),
        ("(-0.001) | money('USD')", "$0.00"),
        ("(-0.001) | number(2)", "0.00"),
    ],
)
def test_what_a_template_works_out_is_shown_as_a_person_would_write_it(say, source, shown):
    assert say("{{ " + source + " }}") == shown


def test_a_list_is_in_the_readers_language_and_escaped_once(say):
    assert say("{{ x }}", {"x": ["Tee", "Milch"]}, locale="de") == "Tee und Milch"
    assert say("{{ [x, '<b>' | safe] }} {{ [x, x] }}", {"x": "&"}, "slack") == "&amp; and <b> &amp; and &amp;"


@pytest.mark.parametrize(
    "written",
    [
        1803889800000,
        "1803889800000",
        1803889800000000,
        "1803889800.25",
        "2027-03-01 08:30:00 UTC",
        "2027-03-01 08:30 GMT",
        "2027-03-01 09:30:00 +0100",
        "2027-03-01 09:30:00.123456789 +0100 CET",
        "2027-03-01 08:30:00 +0000 UTC",
        "2027-03-01 08:30:00+00",
        "2027-03-01T09:30:00+01:00[Europe/Berlin]",
        "2027/03/01 08:30:00 Z",
        "Mon, 01 Mar 2027 08:30:00 GMT",
        "Mon, 1 Mar 2027 03:30:00 -0500",
        "Mon Mar 01 2027 09:30:00 GMT+0100 (Central European Standard Time)",
    ],
)
def test_a_time_is_read_in_its_common_spellings(say, written):
    assert say("{{ x | datetime }}", {"x": written}, locale="de", zone="Europe/Berlin") == "01.03.2027, 09:30"


@pytest.mark.parametrize("written", ["1 March 2027", "Mar 1, 2027", "01-Mar-2027", "2027/03/01", 20270301])
def test_a_date_is_read_in_spellings_that_have_one_meaning(say, written):
    assert say("{{ x | date }}", {"x": written}, locale="de", zone="Pacific/Honolulu") == "01.03.2027"


def test_a_request_with_a_date_that_cannot_be_shown_is_refused(bell):
    data = {"order_id": 1, "carrier": "UPS", "arrives_on": "soon"}
    reply = bell.post("/v1/notifications", {"user_id": 1, "category": "order_shipped", "data": data})
    assert (reply.status, reply.json["code"]) == (422, "invalid_request")
    assert reply.json["detail"].startswith(
        "data.arrives_on: order_shipped_v3 cannot show it; a date is needed"
    )


@pytest.mark.parametrize("written", ["01/03/2027", "2027-03-01 08:30:00 CST", "tomorrow", True, [2027]])
def test_an_ambiguous_time_is_not_guessed(written):
    with pytest.raises(BadTemplateValue):
        read_moment(written)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("DD/MM/YYYY", "dd/MM/yyyy"),
        ("DD", "dd"),
        ("dddd D", "EEEE d"),
        ("F j, Y", "MMMM d, y"),
        ("%Y-%m-%d", "yyyy-MM-dd"),
        ("%-d %B at %H:%M", "d MMMM 'at' HH:mm"),
        ("yyyy-mm-dd HH:MM:SS", "yyyy-MM-dd HH:mm:ss"),
        ("dddd, MMMM Do", "EEEE, MMMM d"),
        ("h:mm A", "h:mm a"),
        ("Y-m-d H:i", "y-M-d H:mm"),
        ("Long", "long"),
        ("d MMM at HH:mm", "d MMM y 'at' HH:mm"),
        ("iso", "d MMM y 'at' HH:mm"),
    ],
)
def test_a_pattern_from_another_library_is_refused_with_the_one_meant(say, written, meant):
    source = f'{{% if false %}}{{{{ x | date("{written}") }}}}{{% endif %}}.'
    assert f'"{meant}"' in failure(say, source)[1]
    assert pattern_advice(meant) is None
    assert "CLDR" in failure(say, "{{ 0 | date(x) }}", {"x": written})[1]


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("date('d.M.y HH:mm')", "1.3.2027 08:30"),
        ("time('EEE h:mm a')", "Mon 8:30 AM"),
        ("time('mm:ss')", "30:00"),
        ("date(\"'Day' D\")", "Day 60"),
        ("date(\"YYYY-'W'ww\")", "2027-W10"),
    ],
)
def test_a_pattern_that_can_be_meant_is_followed(say, source, shown):
    assert say("{{ '2027-03-01T08:30:00Z' | " + source + " }}") == shown


@settings(max_examples=300)
@given(st.text("0123456789-+:/ .TZUCGM[]()%'dDmyYHh", max_size=30))
def test_any_text_is_a_time_or_a_pattern_or_is_refused_in_words(text):
    with suppress(BadTemplateValue):
        assert read_moment(text).year >= 1
    assert "write" in (pattern_advice(text) or "write")


@pytest.mark.parametrize(
    ("source", "data", "paths"),
    [
        ("{{ a | date }}{{ o.n | number }}", {"a": "soon", "o": {"n": "1,5"}}, ["a", "o.n"]),
        ("{{ a | default('') | time }}", {"a": "2027-03-01"}, ["a"]),
        ("{{ a | default('') | time }}.", {}, []),
        ("{{ a | money(c) }}", {"a": 1, "c": "euro"}, ["c"]),
        ("{{ a | date }}.", {"a": None}, []),
        ("{{ a | money(c) }}", {"a": 1, "c": None}, ["c"]),
        ("{{ 5 | money(currency=c) }}", {"c": ""}, ["c"]),
        ("{{ a | money(c) }}.", {"a": None, "c": None}, []),
        ("{{ (a | money(c | default('EUR')))[-3] }}", {"a": 1, "c": None}, []),
        ("{{ (a | number(places))[1] }}", {"a": 1.5, "places": None}, []),
        ("{{ '.' if a | date(style) == a | date }}", {"a": "2027-03-01", "style": None}, []),
        ("{{ a | plural('?', '.') }}", {"a": None}, []),
        ("{% if b %}{{ a | date }}{% endif %}.", {"a": "soon", "b": False}, []),
        ("{% if a is number %}{{ a | number }}{% endif %}.", {"a": "many"}, []),
    ],
)
def test_a_value_that_a_filter_cannot_read_is_known_before_rendering(project, source, data, paths):
    templates = project({"en": section("sms", body=source)})
    assert list(templates.unusable("t_v1", ["sms"], data)) == paths
    if paths:
        assert failure(templates.render, "t_v1", "sms", scene(data))[0] == "render_error"
    else:
        assert templates.render("t_v1", "sms", scene(data))["body"] == "."


LINES = {"lines": [{"price": 1, "free": True}, {"price": "free", "free": True}]}


@pytest.mark.parametrize(
    ("source", "data", "paths"),
    [
        ("{% for l in lines %}{{ l.price | money('EUR') }}{% endfor %}", LINES, ["lines[1].price"]),
        ("{% for d in days %}{{ d | date }}{% endfor %}", {"days": ["2027-03-01", None, "x"]}, ["days[2]"]),
        ("{% for l in lines %}{% if not l.free %}{{ l.price | number }}{% endif %}{% endfor %}", LINES, []),
        ("{% for l in lines if not l.free %}{{ l.price | number }}{% endfor %}", LINES, []),
        ("{% for l in lines %}{% set l = {'price': 1} %}{{ l.price | number }}{% endfor %}", LINES, []),
        ("{% for l in lines %}.{% endfor %}{{ l.price | number }}", LINES | {"l": {"price": 1}}, []),
        ("{{ 0 | date(style) }}", {"style": "DD/MM/YYYY"}, ["style"]),
        ("{{ 0 | date(style) }}", {"style": "dd/MM/y"}, []),
    ],
)
def test_a_loops_items_and_a_style_from_the_data_are_checked_on_acceptance(project, source, data, paths):
    files = {"en": section("sms", body=source)}
    written = project(files)
    deployed = Templates(written.folder.files, "en", json.loads(json.dumps(written.facts())))
    for templates in (project(files), deployed):
        assert list(templates.unusable("t_v1", ["sms"], data)) == paths


@pytest.mark.parametrize("written", ["2027-03-01T08:30:00[Europe/Berlin]", "2027-03-01 08:30:00 (PST)"])
def test_a_zones_name_without_an_offset_is_refused_and_not_ignored(written):
    with pytest.raises(BadTemplateValue):
        read_moment(written)
