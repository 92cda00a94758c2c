"""A request is refused if a loop would read a key that one of its items lacks, and only then."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bellpull import paths
from bellpull.domain.errors import Unrenderable
from bellpull.rendering import Templates
from bellpull.rendering.jinja.sandbox import TemplateSandbox
from tests.support.releases import FILE, current, deploy, sms
from tests.support.releases import project as small_project
from tests.support.templates import scene, section


def template(source, partial=""):
    files = {"t/v1/en.toml": section("inbox", body=f".{source}"), "_partials/p.txt": partial}
    return Templates(files, "en")


def missing(templates, data):
    """Uses the facts as JSON, as the deployed API does."""
    shipped = Templates(templates.folder.files, "en", json.loads(json.dumps(templates.facts())))
    return shipped.missing("t_v1", ["inbox"], data)


def renders(templates, data):
    try:
        return bool(templates.render("t_v1", "inbox", scene(data)))
    except Unrenderable:
        return False


def test_an_invoice_with_a_line_that_lacks_its_description_is_refused(start):
    bell = start()
    data = json.loads((paths.STARTER / "templates/invoice/v1/sample.json").read_text())
    del data["tenant"], data["lines"][1]["description"]
    reply = bell.post("/v1/notifications", {"category": "invoice", "user_id": "ada", "data": data})
    assert (reply.status, reply.json["code"]) == (422, "missing_variable")
    assert "lacks lines[1].description," in reply.json["detail"]


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("{{ l.a }}", ["ls[1].a"]),
        ("{% include 'p.txt' %}", ["ls[1].a"]),
        ("{% for s in l.ss %}{{ s.x }}{% endfor %}", ["ls[1].ss[1].x"]),
        ("{% if l.on %}{{ l.a }}{{ rate }}{% endif %}", ["rate"]),
        ("{% if not l.on %}{{ l.a }}{% endif %}", ["ls[1].a"]),
        ("{% if l.none != '' %}{{ l.a }}{{ rate }}{% endif %}", []),
        ("{{ l.none | money(l.currency) }}", []),
        ("{{ 1 | money(l.currency) }}", ["ls[0].currency"]),
        ("{% if loop.first %}{{ l.a }}{% endif %}", []),
        ("{% set v = l.a %}{{ v | default('') }}{{ l.a is string }}{{ l.a in [] }}", []),
        ("{% if l.on %}{% set v = l.a %}{% else %}{% set v = 1 %}{% endif %}{{ v }}", []),
        ("{% set l = {'a': 1} %}{{ l.a }}", []),
        ("{% macro m(v) %}{{ v | d('') }}{% endmacro %}{{ m(l.a) }}", []),
        ("{% for k in ls %}{% if k.on and not l.on %}{{ k.a }}{% endif %}{% endfor %}", []),
        ("{{ l.a | default(l.b, boolean=true) if l.on else '' }}", []),
    ],
)
def test_the_first_item_that_lacks_a_key_is_named(body, wanted):
    templates = template(f"{{% for l in ls %}}{body}{{% endfor %}}", "{{ l.a }}")
    bare = {"on": False, "none": None, "ss": [{"x": 1}, {}]}
    data = {"ls": [{"a": 1, "on": True, "none": None, "ss": []}, bare, bare]}
    assert missing(templates, data) == wanted
    assert renders(templates, data) == (not wanted)


def test_no_filter_that_takes_a_missing_value_has_it_refused():
    for name in filter(str.isidentifier, TemplateSandbox(False).filters):
        for use in (name, f"{name}(1)"):
            templates = template(f"{{% for l in ls %}}{{% set v = l.a | {use} %}}{{% endfor %}}")
            data = {"ls": [{}]}
            assert not (templates.missing("t_v1", ["inbox"], data) and renders(templates, data)), use


def test_a_loop_cannot_stop_early():
    """If it could, the items after a `break` would have to be left out of the check."""
    assert not renders(template("{% for l in ls %}{% break %}{% endfor %}"), {"ls": []})


def filled(forms, *parts):
    return st.builds(str.format, st.sampled_from(forms), *parts)


def statements(values):
    tests = filled(["{}", "not {}", "{} is defined", "{} == ''", "{} | d(0)", "{} and {}"], values, values)
    shown = filled(["{}", "{} | upper", "{} | d('')", "{} | d({})", "{} or {}", "{} ~ 1"], values, values)
    return st.recursive(
        filled(["{{{{ {} }}}}"], shown),
        lambda inner: filled(
            ["{{% if {0} %}}{1}{{% endif %}}", "{{% if {0} %}}{1}{{% else %}}{2}{{% endif %}}", "{1}{2}"],
            tests,
            inner,
            inner,
        ),
        max_leaves=3,
    )


def loops(variable, name, body):
    source = filled(["{}", "{} | reverse", "{} | default([])", "{}[:1]", "{}[-1:] | list"], st.just(name))
    only = st.sampled_from(["", "", f"if {variable}.a", f"if {variable}.b is defined"])
    return filled([f"{{{{% for {variable} in {{}} {{}} %}}}}{{}}{{{{% endfor %}}}}"], source, only, body)


of_item = statements(st.sampled_from(["l.a", "l.b", "l['a']", "top"]))
of_both = statements(st.sampled_from(["s.a", "s.b", "l.a"]))
bodies = st.one_of(
    of_item,
    loops("s", "l.ss", of_both),
    loops("s", "others", of_both),
    st.just("{% include 'p.txt' %}"),
    filled(["{{% with s = l %}}{}{{% endwith %}}", "{{% set s = l %}}{}"], of_both),
)
scalars = st.sampled_from([1, 0, "x", None])
leaves = st.lists(st.dictionaries(st.sampled_from("ab"), scalars), max_size=2)
items = st.lists(
    st.fixed_dictionaries({"ss": leaves}, optional={"a": scalars, "b": scalars}), min_size=1, max_size=3
)
requests = st.fixed_dictionaries({"ls": items, "others": leaves, "top": scalars})


@settings(max_examples=60)
@given(loops("l", "ls", bodies), of_item, st.lists(requests, min_size=3, max_size=3))
def test_data_for_loops_is_refused_exactly_when_it_cannot_be_rendered(source, partial, several):
    templates = template(source, partial)
    for data in several:
        assert renders(templates, data) == (not missing(templates, data))


def test_a_publish_may_not_need_a_new_key_of_a_loops_items(start):
    bell = small_project(start)
    sample = '{"lines": [{"a": 1, "b": 2}]}'  # callers need not send `b`, though the sample has it
    deploy(bell, {FILE: sms("{% for l in lines %}{{ l.a }}{% endfor %}"), "note/v1/sample.json": sample})

    def findings(loop, folder="note/v1"):
        files = {f"{folder}/en.toml": sms(f"x{{% for {loop}{{% endfor %}}"), f"{folder}/sample.json": sample}
        found = bell.post("/v1/releases/draft/check", {"base": current(bell)["id"], "files": files}).json
        return sorted(each["severity"] for each in found["findings"] if "needs `lines[]." in each["message"])

    assert findings("l in lines %}{{ l.b }}") == ["error"]
    assert findings("l in lines if l.a %}{{ l.b }}") == ["error"]
    assert findings("l in lines %}{{ l.b }}", "note/v2") == ["error", "warning"]
    assert findings("each in lines | reverse %}{{ each.a }}{{ each.b | default('') }}") == []
    assert findings("l in lines if l.b is defined %}{{ l.b }}") == []
