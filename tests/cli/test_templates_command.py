import json
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from bellpull.cli.commands.templates import app
from bellpull.paths import STARTER
from bellpull.rendering.sources import TomlLineFinder

CONFIG = '[email]\nfrom = "a@example.com"\n\n[categories.t]\nkind = "social"\nchannels = ["sms"]\n'
EN, SAMPLE = "templates/t/v1/en.toml", "templates/t/v1/sample.json"
SMS = '[sms]\nbody = "{{ a }}"\n'
MAIL = '[email]\nsubject = "s"\nhtml = "h"\n'


def run(*arguments):
    return CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)


@pytest.fixture
def check(tmp_path):
    def findings(files):
        for name, text in ({"bellpull.toml": CONFIG, EN: SMS, SAMPLE: '{"a": 1}'} | files).items():
            if text is not None:
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        result = run("check", "--project", tmp_path, "--json")
        found = json.loads(result.output)["findings"]
        assert result.exit_code == any(each["severity"] == "error" for each in found)
        return found

    return findings


@pytest.mark.parametrize(
    ("body", "sample", "severities"),
    [
        ("{{ tenant.name }} {{ tenant.attributes.a | default(1) }}", None, []),
        ("hi {{ tenant.attributes.a }}", '{"tenant": {"attributes": {"a": 1}}}', ["warning"]),
        ("hi {{ tenant.attributes.a if tenant is defined }}", "{}", ["warning"]),
        ("hi {{ tenant.nmae }}", "{}", ["error"]),
        ("hi {{ tenant.plan }}", '{"tenant": {"plan": "pro"}}', []),
        ("hi {{ tenant }}", '{"tenant": "Acme"}', []),
    ],
)
def test_a_template_is_checked_with_a_sample_tenant_and_one_with_no_settings(check, body, sample, severities):
    found = check({EN: f'[sms]\nbody = "{body}"\n', SAMPLE: sample})
    assert [each["severity"] for each in found] == severities


def test_the_starter_is_clean():
    result = run("check", "--project", STARTER)
    assert (result.exit_code, result.output) == (0, "0 errors, 0 warnings\n")


@pytest.mark.parametrize(
    ("files", "place", "words"),
    [
        ({EN: '[sms]\n\nbody = "{{ a "'}, f"{EN}:3", "end of"),
        ({EN: "[sms]\r\nbody = '''\r\nHi\r\n{{ b }}'''"}, f"{EN}:4", "`b` is not in sample.json"),
        ({EN: '[sms]\nbody = "a\\nb\\n{{ a / 0 }}"\n\n'}, f"{EN}:2", "ZeroDivisionError"),
        ({EN: '\nsms = { body = "{{ a | nosuch }}" }'}, f"{EN}:2", "no filter `nosuch`"),
        ({EN: "[sms]\nbody = “Hi”"}, f"{EN}:2", "not TOML"),
        ({EN: '[sms]\nbody = "Grüße"'.encode("cp1252")}, f"{EN}:2", "not UTF-8"),
        ({EN: '[sms]\ntext = "x"'}, f"{EN}:2", "no field `text`; it takes body"),
        ({EN: "[sms]\nbody = 5"}, f"{EN}:2", "must be text"),
        ({EN: SMS + '[Push]\nbody = "x"'}, f"{EN}:3", "`Push` is not one of [push]"),
        ({EN: SMS + '[email]\nhtml = "x"'}, f"{EN}:3", "needs `subject`"),
        ({EN: SMS + '[digest.sms]\nbody = "{{ items[0].b }}"'}, f"{EN}:4", "`b` is missing"),
        ({EN: SMS + '[digest.push]\nbody = "x"'}, f"{EN}:3", "needs a [push]"),
        ({EN: SMS + MAIL + 'layout = "../x"'}, f"{EN}:6", "name a file in _layouts/"),
        ({EN: SMS + MAIL, "templates/_layouts/default.html": "x"}, "default.html:1", "{{ content }}"),
        ({EN: SMS + MAIL, "templates/_layouts/default.html": "\n{% if %}"}, "default.html:2", "expression"),
        ({"templates/t/v1/german.toml": SMS}, "german.toml:1", "must be a locale"),
        ({"templates/t/v1/en_us.toml": SMS, "templates/t/v1/en-US.toml": SMS}, "en_us.toml:1", "and so is"),
        ({SAMPLE: '{\n"a": }'}, f"{SAMPLE}:2", "not JSON"),
        ({SAMPLE: "[]"}, f"{SAMPLE}:1", "one object"),
        ({"bellpull.toml": CONFIG + 'template = "t_v2"'}, "bellpull.toml:7", "Use one of: t_v1"),
        ({"bellpull.toml": CONFIG.replace('"sms"', '"push"')}, "bellpull.toml:6", "no [push] section"),
        ({"bellpull.toml": CONFIG.replace("a@", "ü@")}, "bellpull.toml:2", "email.from"),
        ({"bellpull.toml": CONFIG.replace("social", "fun")}, "bellpull.toml:5", "categories.t.kind"),
        ({"templates/t/v1/jp.toml": SMS}, "jp.toml:1", "its language is `ja`"),
        ({"templates/t/v1/kr-KR.toml": SMS}, "kr-KR.toml:1", "its language is `ko`"),
        ({"bellpull.toml": CONFIG + 'title = { cn = "x" }'}, "bellpull.toml:7", "its language is `zh`"),
        ({EN: SMS.replace("a }}", "a | date('DD/MM/YYYY') }}")}, f"{EN}:2", 'write "dd/MM/yyyy"'),
        ({EN: SMS.replace("a }}", "a | date('%Y-%m-%d') }}")}, f"{EN}:2", 'write "yyyy-MM-dd"'),
        (
            {"bellpull.toml": CONFIG + '[stages.a]\n[stages.b.email]\nfrom = "ü@example.com"'},
            "bellpull.toml:9",
            "stages.b.email.from",
        ),
        (
            {"bellpull.toml": CONFIG + '[stages.a]\nemail.from = "Acme"'},
            "bellpull.toml:8",
            "stages.a.email.from",
        ),
        ({"bellpull.toml": CONFIG + "[stages.a]\nmax_recipient = 1"}, "bellpull.toml:8", "is not a setting"),
        (
            {"bellpull.toml": CONFIG + '[stages.a.categories.t]\ntemplate = "u"'},
            "bellpull.toml:8",
            "no template",
        ),
        ({"bellpull.toml": CONFIG + "[stages.Prod]"}, "bellpull.toml:7", "needs another name"),
        ({"bellpull.toml": CONFIG.replace("a@", "ü@") + "[stages.a]"}, "bellpull.toml:2", "email.from"),
        ({EN: SMS.replace(" =", "\u00a0=")}, f"{EN}:2", "U+00A0, no-break space"),
        ({"bellpull.toml": CONFIG.replace(" =", "\u00a0=")}, "bellpull.toml:2", "U+00A0, no-break space"),
        ({"bellpull.toml": None}, "bellpull.toml:1", "not found"),
    ],
)
def test_an_error_is_named_once_with_file_and_line(check, files, place, words):
    (finding,) = check(files)
    assert finding["severity"] == "error"
    assert f"{finding['file']}:{finding['line']}".endswith(place)
    assert words in finding["message"]


@pytest.mark.parametrize(
    ("files", "place", "words"),
    [
        ({EN: '[sms]\nbody = """\nHi.\nIt’s {{ a }}"""'}, f"{EN}:4", "’ (U+2019"),
        (
            {
                "templates/t/v2/en.toml": '[sms]\nbody = "{{ a }}{{ b }}{{ c | default(1) }}"',
                "templates/t/v2/sample.json": '{"a": 1, "b": 2}',
            },
            "v2/en.toml:2",
            "t_v2 needs `b`, which t_v1 did not",
        ),
        ({"bellpull.toml": ""}, "bellpull.toml:1", "nothing can be sent"),
        ({"templates/t/v1/qq.toml": SMS}, "qq.toml:1", "not the code of any language"),
        ({SAMPLE: None}, f"{SAMPLE}:1", "it needs a"),
        ({"templates/t/v1/de.toml": '[sms]\nbody = "x"', EN: SMS + MAIL}, "de.toml:1", "no [email] section"),
        ({"templates/t/de.toml": SMS}, "t/de.toml:1", "never used"),
        ({"bellpull.toml": CONFIG + 'secret = ["A"]'}, "bellpull.toml:7", "misspelt secret"),
        (
            {EN: '[sms]\nbody = "{{ user.attributes.p }}"', SAMPLE: '{"user": {"attributes": {"p": 1}}}'},
            f"{EN}:2",
            "empty profile",
        ),
        (
            {EN: SMS + '[digest.sms]\nbody = "{{ b }}"', SAMPLE: '{"a": 1, "b": 2}'},
            f"{EN}:4",
            "digest would fail",
        ),
    ],
)
def test_a_warning_is_named_and_passes(check, files, place, words):
    (finding,) = check(files)
    assert finding["severity"] == "warning"
    assert f"{finding['file']}:{finding['line']}".endswith(place)
    assert words in finding["message"]


def test_byte_order_marks_editors_litter_and_other_alphabets_are_no_faults(check):
    files = {EN: "\ufeff" + SMS, SAMPLE: '\ufeff{"a": 1}', "templates/t/v1/._en.toml": b"\xff"}
    assert check(files | {"templates/t/v1/ja.toml": '[sms]\nbody = "コードは「{{ a }}」"'}) == []


@settings(max_examples=150)
@given(
    st.sampled_from(['"""', "'''"]),
    st.lists(st.sampled_from(["\n", "[sms]", "body = ", '"', "'", "#", "\\\\"])),
)
def test_lines_are_found_whatever_an_earlier_value_holds(quotes, pieces):
    before = f"# it's a note\n[push]\nbody = {quotes}{' '.join(pieces)} {quotes} # \"\n[sms]\n"
    text = before + 'body = "x"\n'
    assert tomllib.loads(text)["sms"] == {"body": "x"}
    assert TomlLineFinder(text).span("sms", "body")[0] == before.count("\n") + 1


def test_preview_shows_each_channel_for_the_locale_asked(tmp_path):
    options = ("--locale", "de_at", "--data", '{"carrier": "DHL"}', "--html", tmp_path / "mail.html")
    shown = json.loads(run("preview", "order_shipped", "--project", STARTER, "--json", *options).output)
    assert shown["template"] == "order_shipped_v3"
    assert shown["channels"]["push"]["body"] == "DHL bringt sie."
    assert (tmp_path / "mail.html").read_text("utf-8") == shown["channels"]["email"]["html"]
    assert "5 new followers" in run("preview", "new_follower", "--project", STARTER, "--count", 5).output


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["nosuch"], 1, "order_shipped"),
        (["login_code", "--channel", "push"], 1, "no [push] section"),
        (["login_code", "--channel", "fax"], 2, "must be one of"),
        (["login_code", "--data", "["], 2, "JSON object"),
        (["login_code", "--data", '{"code": NaN}'], 2, "JSON object"),
        (["login_code", "--html", STARTER], 1, "Cannot write"),
        (["login_code", "--locale", "german"], 2, "must be a locale"),
    ],
)
def test_preview_says_what_is_wrong(arguments, code, words):
    result = run("preview", *arguments, "--project", STARTER)
    assert result.exit_code == code
    assert words in result.output


def test_a_preview_that_fails_prints_a_problem_as_other_commands_do():
    problem = json.loads(run("preview", "nosuch", "--project", STARTER, "--json").output)
    assert problem["code"] == "unknown_template" and "order_shipped" in problem["detail"]
