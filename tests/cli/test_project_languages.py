"""A project's `locales` setting, and its own catalogues in locales/."""

import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from bellpull.cli.commands.templates import app
from bellpull.paths import STARTER
from bellpull.rendering.phrases.po_files import parse_catalogue
from tests.support.harness import URL

CONFIG = '[categories.t]\nkind = "social"\nchannels = ["inbox"]\n'
INBOX = '[inbox]\nbody = "Hi"\n'
PLURAL = 'msgid "{count} new notification"\nmsgid_plural "{count} new notifications"\n'


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def entry(english, translation):
    return f'msgid "{english}"\nmsgstr "{translation}"\n\n'


@pytest.fixture
def run(tmp_path):
    def command(files, *arguments):
        write(tmp_path, {"bellpull.toml": CONFIG, "templates/t/v1/en.toml": INBOX} | files)
        return CliRunner().invoke(app, [*arguments, "--project", str(tmp_path)], catch_exceptions=False)

    return command


def test_check_reports_each_template_in_use_that_lacks_a_listed_locale(run):
    names = ("t/v1/en", "t/v2/en", "t/v2/de-DE", "t/v3/en", "t/v3/fr", "u/v1/en", "u/v1/fr-CA", "u/v1/de")
    config = f'locales = ["en", "fr", "de"]\n{CONFIG}template = "t_v2"\ntitle = {{ en = "T", de = "T" }}'
    result = run({f"templates/{name}.toml": INBOX for name in names} | {"bellpull.toml": config}, "check")
    assert result.exit_code == 1
    assert result.output.splitlines() == [
        "bellpull.toml:6: warning: categories.t.title: has no text in fr",
        "templates/t/v2/fr.toml:1: error: t_v2 has no text in fr, which `locales` lists",
        "templates/t/v3/de.toml:1: error: t_v3 has no text in de, which `locales` lists",
        "2 errors, 1 warning",
    ]


@pytest.mark.parametrize(
    ("name", "text", "finding"),
    [
        ("de.po", '\nmsgid "Undo"\nmsgstr "Zurück', "de.po:3: error: expected"),
        ("de.po", entry("Undo", "Zurück").encode("cp1252"), "de.po:2: error: is not UTF-8"),
        ("de.po", '# A\n"Undo"', "de.po:2: error: is not a .po file"),
        (
            "de.po",
            entry("Undo", "x") + entry("For {address}", "Für"),
            "de.po:4: error: the translation lacks",
        ),
        ("de.po", entry("Undo", "{user}"), "de.po:1: error: {user} is not a placeholder"),
        ("de.po", entry("Unsubscibe", "x"), 'has no phrase "Unsubscibe"; did you mean "Unsubscribe"?'),
        ("de.po", entry("Undo", "") + entry("Undo", "x"), "de.po:4: error: this phrase is already on line 1"),
        ("german.po", "", "german.po:1: error: the file's name must be a locale"),
        ("jp.po", "", "its language is `ja`"),
        ("sv.po", entry("Undo", "Ångra"), "phrases stay English"),
        ("sv/LC_MESSAGES/messages.po", "", "warning: is never used"),
    ],
)
def test_check_names_the_file_and_line_of_a_mistake_in_a_catalogue(run, name, text, finding):
    assert finding in run({f"locales/{name}": text}, "check").output


def test_phrases_writes_a_catalogue_to_fill_in_and_never_overwrites_one(run, tmp_path):
    assert run({}, "phrases", "sv").exit_code == 0
    text = (tmp_path / "locales/sv.po").read_text("utf-8")
    empty, filled = 'msgstr[0] ""\nmsgstr[1] ""', 'msgstr[0] "en ny"\nmsgstr[1] "{count} nya"'
    files = {"locales/sv.po": text.replace(PLURAL + empty, PLURAL + filled), "templates/t/v1/sv.toml": INBOX}
    assert run(files, "phrases", "sv").exit_code == 1
    assert "3 nya" in run({}, "preview", "t", "--locale", "sv-FI", "--count", "3").output


@settings(max_examples=150)
@given(
    st.lists(
        st.sampled_from(
            [
                *(PLURAL, 'msgid ""', 'msgid "a"', 'msgstr ""', 'msgstr "{x}"', 'msgctxt "c"', "#, fuzzy"),
                *('msgstr[0] "a"', 'msgstr[9] "a"', '#~ msgid "o"', "#~", "#: a:b", '"Language: ?\\n"'),
                *(
                    '"Plural-Forms: nplurals=x\\n"',
                    '"Content-Type: a; charset=x\\n"',
                    '"PO-Revision-Date: 1"',
                ),
            ]
        )
        | st.text(max_size=6),
        max_size=8,
    )
)
def test_any_text_is_read_as_a_catalogue_or_refused_at_one_of_its_lines(lines):
    text = "\n".join(lines)
    assert all(1 <= line <= text.count("\n") + 1 for line, _ in parse_catalogue(text).faults)


def test_the_local_service_takes_up_a_projects_wording_as_text_and_keeps_it_past_a_broken_file(start):
    config = (STARTER / "bellpull.toml").read_text("utf-8")
    described = 'description = { en = "Offers", de = "<i>Angebote</i>" }\nkind = "marketing"'
    bell = start(config.replace('kind = "marketing"', described))
    bell.user("u", email="u@example.com", preferences={"locale": "de-AT"})
    link = bell.wiring.tokens.preferences_url("u", bell.service.clock.stamp()).removeprefix(URL)
    files = {
        "locales/de.po": entry("Unsubscribe", "<b>Weg</b>"),
        "locales/de-AT.po": entry("Channels", "<Wege>"),
    }
    write(
        bell.folder, files | {"locales/sv.po": "\ufeff" + entry("Try again", "Försök").replace("\n", "\r\n")}
    )
    assert bell.service.project_error is None
    write(bell.folder, {"locales/de.po": '\nmsgid "Unsubscribe'})
    assert "locales/de.po:2" in bell.service.project_error

    bell.send(user_id="u", category="campaign", channels=["email"], data={"headline": "Hi"})
    bell.settle()
    assert ">&lt;b&gt;Weg&lt;/b&gt;</a>" in bell.outbox("email")[0]["html"]
    page = bell.get(link, key=None).text
    assert all(each in page for each in ("&lt;Wege&gt;", "Zeitzone", "&lt;i&gt;Angebote", ">Svenska<"))
    assert "Försök" in bell.get("/bell.js", key=None).text
    shutil.rmtree(bell.folder / "locales")
    assert "Kanäle" in bell.get(link, key=None).text
