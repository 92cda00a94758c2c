"""The unsubscribe and preference pages, as a mail provider or a plain form calls them."""

import re
import subprocess
import sys
from urllib.parse import urlencode

import lxml.html
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bellpull import topology
from bellpull.paths import CONFIG_FILE
from bellpull.rendering.phrases import BUILT_IN
from tests.support.harness import URL
from tests.support.links import FORM
from tests.support.starter import CONFIG

MULTIPART = '--x\r\nContent-Disposition: form-data; name="List-Unsubscribe"\r\n\r\nOne-Click\r\n--x--\r\n'
OFF = {"campaign": {"email": {"enabled": False}}}


def campaign(bell, **body):
    sent = bell.send(user_id="ada", category="campaign", channels=["email"], data={"headline": "Hi"}, **body)
    bell.settle()
    return bell.deliveries(sent)[0]


def unsubscribe_link(bell, **body):
    campaign(bell, **body)
    return bell.outbox("email")[-1]["headers"]["List-Unsubscribe"].strip("<>").removeprefix(URL)


def preferences_link(bell):
    return bell.wiring.tokens.preferences_url("ada", bell.service.clock.stamp()).removeprefix(URL)


def visit(bell, link, **headers):
    return lxml.html.fromstring(bell.get(link, key=None, headers=headers).text)


def submit(bell, link, page, changes=None):
    """A change of None turns a switch off."""
    fields = dict(page.forms[0].form_values()) | (changes or {})
    body = urlencode({name: value for name, value in fields.items() if value is not None})
    return bell.post(link, key=None, headers=FORM, body=body)


def wishes(bell):
    return {name: value for name, value in bell.get("/v1/users/ada/preferences").json.items() if value}


def reconfigure(bell, config):
    (bell.folder / CONFIG_FILE).write_text(config, "utf-8")
    assert bell.service.project_error is None


@pytest.fixture
def ada(start):
    bell = start(CONFIG)
    bell.user("ada", email="ada.sample@example.com", phone="+12025550123")
    return bell


def test_following_the_link_asks_and_changes_nothing(ada):
    link = unsubscribe_link(ada)
    before = ada.scan()
    assert "You will stop getting “News and offers” by email." in visit(ada, link).text_content()
    assert ada.request("HEAD", link, key=None).status == 200
    assert ada.scan() == before


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        (FORM, "List-Unsubscribe=One-Click"),
        ({"content-type": "multipart/form-data; boundary=x"}, MULTIPART),
        ({}, ""),
    ],
)
def test_one_click_turns_off_that_category_on_that_channel_however_often(ada, headers, body):
    link = unsubscribe_link(ada)
    for _ in range(2):
        reply = ada.post(link, key=None, headers=headers, body=body)
        assert (reply.status, "You are unsubscribed" in reply.text) == (200, True)
        assert "Set-Cookie" not in reply.headers
        assert wishes(ada) == {"categories": OFF}
    assert campaign(ada)["reason"] == "opted_out"


def test_unsubscribing_keeps_the_digest_and_leads_to_all_preferences(ada):
    link = unsubscribe_link(ada)
    ada.patch("/v1/users/ada/preferences", {"categories": {"campaign": {"email": {"digest": "2h"}}}})
    (onward,) = lxml.html.fromstring(ada.post(link, key=None).text).xpath("//main//a/@href")
    assert wishes(ada)["categories"] == {"campaign": {"email": {"enabled": False, "digest": "2h"}}}
    inputs = visit(ada, onward.removeprefix(URL)).forms[0].inputs
    assert (inputs["on:campaign:email"].checked, inputs["on:campaign:push"].checked) == (False, True)


def test_someone_who_was_never_created_can_unsubscribe(bell):
    inline = {"user": {"email": "guest@example.com"}}
    assert bell.post(unsubscribe_link(bell, **inline), key=None).status == 200
    assert campaign(bell, **inline)["reason"] == "opted_out"
    assert bell.get("/v1/users/ada").json["email"] is None


def test_link_outlives_years_a_new_key_and_its_category(ada):
    link = unsubscribe_link(ada)
    secrets, name = ada.wiring.aws.client("secretsmanager"), ada.wiring.settings.name(topology.SIGNING_SECRET)
    old = secrets.get_secret_value(SecretId=name)["SecretString"]
    secrets.put_secret_value(SecretId=name, SecretString=f"{old}\n{'new' * 20}")
    ada.advance(5 * 365 * 86400)
    reconfigure(ada, CONFIG.replace("[categories.campaign]", '[categories.news]\ntemplate = "campaign"'))
    assert "You no longer get “Campaign” by email." in ada.post(link, key=None).text
    reconfigure(ada, CONFIG)
    assert campaign(ada)["reason"] == "opted_out"


def test_page_does_not_promise_to_stop_what_became_a_security_category(ada):
    link = unsubscribe_link(ada)
    reconfigure(ada, CONFIG.replace('"marketing"', '"security"'))
    assert "cannot be turned off" in ada.post(link, key=None).text
    assert wishes(ada) == {}


def test_bad_link_gets_a_friendly_page_and_changes_nothing(ada):
    link, other = unsubscribe_link(ada), preferences_link(ada)
    before = ada.scan()
    swapped = (link.replace("unsubscribe", "preferences"), other.replace("preferences", "unsubscribe"))
    for bad in (link[:-5], other[:-5], "/unsubscribe/hidden", "/preferences/%E2%80%A6", *swapped):
        for method in ("GET", "POST"):
            reply = ada.request(method, bad, key=None)
            assert (reply.status, "This link does not work" in reply.text) == (404, True)
    assert ada.scan() == before


def test_link_older_than_an_erasure_neither_shows_nor_revives_the_person(ada):
    link, other = unsubscribe_link(ada), preferences_link(ada)
    page = visit(ada, other)
    ada.delete("/v1/users/ada")
    assert ada.post(link, key=None).status == submit(ada, other, page, {"quiet": "on"}).status == 404
    assert ada.get("/v1/users/ada").status == 404
    ada.user("ada", email="new@example.com")
    assert ada.get(link, key=None).status == ada.get(other, key=None).status == 404
    assert ada.get(preferences_link(ada), key=None).status == 200


def test_pages_leak_neither_their_link_nor_an_address(ada):
    for link in (unsubscribe_link(ada), preferences_link(ada)):
        reply = ada.get(link, key=None)
        assert (reply.headers["Referrer-Policy"], reply.headers["Cache-Control"]) == (
            "no-referrer",
            "no-store",
        )
        assert reply.headers["Content-Security-Policy"].startswith("default-src 'none'; style-src 'sha256-")
        assert "a•••@example.com" in reply.text
        assert "ada.sample" not in reply.text
    ada.patch("/v1/users/ada", {"email": None})
    assert "For •••23" in ada.get(link, key=None).text


def test_saving_stores_only_what_was_changed(ada):
    link = preferences_link(ada)
    page = visit(ada, link)
    assert submit(ada, link, page).status == 303
    assert wishes(ada) == {}
    changes = {"on:campaign:email": None, "channel:sms": None, "digest:new_follower:push": "none"}
    submit(ada, link, page, changes | {"quiet": "on", "quiet_end": "7:30", "time_zone": "Asia/Tokyo"})
    assert wishes(ada) == {
        "time_zone": "Asia/Tokyo",
        "quiet_hours": {"start": "22:00", "end": "07:30"},
        "channels": {"sms": False},
        "categories": OFF | {"new_follower": {"push": {"digest": "none"}}},
    }
    submit(ada, link, visit(ada, link), {"quiet": None})
    assert "quiet_hours" not in wishes(ada)


def test_saving_keeps_what_the_page_does_not_offer(ada):
    categories = {"comment": {"push": {"digest": "90m"}, "email": {"enabled": False}}}
    kept = {"locale": "fr", "time_zone": "US/Eastern", "channels": {"slack": False}, "categories": categories}
    ada.put("/v1/users/ada/preferences", kept)
    link = preferences_link(ada)
    page = visit(ada, link)
    assert page.xpath("//select[@name='digest:comment:push']/option[@selected]/text()") == [
        "Résumé, 90 minutes"
    ]
    submit(ada, link, page, {"digest_time": "18:00"})
    assert wishes(ada) == kept | {"digest_time": "18:00"}


def test_page_left_open_undoes_no_later_unsubscribe_and_turns_off_no_new_category(ada):
    link = preferences_link(ada)
    page = visit(ada, link)
    ada.post(unsubscribe_link(ada), key=None)
    reconfigure(
        ada, f'{CONFIG}\n[categories.tips]\nkind = "social"\nchannels = ["push"]\ntemplate = "campaign"'
    )
    submit(ada, link, page, {"digest_time": "18:00"})
    assert wishes(ada) == {"digest_time": "18:00", "categories": OFF}


def test_opt_in_starts_off_and_security_has_no_switch(ada):
    reconfigure(ada, CONFIG.replace('"marketing"', '"marketing"\nopt_in = true'))
    link = preferences_link(ada)
    page = visit(ada, link)
    assert not page.forms[0].inputs["on:campaign:email"].checked
    assert "always on" in page.xpath("//*[h3='Login codes']")[0].text_content()
    submit(ada, link, page, {"on:campaign:email": "on", "digest:login_code:sms": "daily"})
    assert wishes(ada) == {"categories": {"campaign": {"email": {"enabled": True}}}}
    assert campaign(ada)["status"] == "delivered"


def test_error_stands_beside_its_field_and_keeps_what_was_typed(ada):
    link = preferences_link(ada)
    page = visit(ada, link)
    for field, typed, error in [
        ("quiet_start", '"><b>late', "Enter a time such as 08:00."),
        ("quiet_end", "22:00", "Choose an end that differs from the start."),
        ("digest_time", "", "Enter a time such as 08:00."),
        ("time_zone", "Mars/Olympus", "Choose one from the list."),
        ("digest:comment:push", "often", "Choose one from the list."),
    ]:
        reply = submit(ada, link, page, {"quiet": "on", "on:campaign:email": None, field: typed})
        again = lxml.html.fromstring(reply.text)
        (marked,) = again.xpath("//*[@aria-invalid]")
        assert (reply.status, marked.name) == (422, field)
        assert again.get_element_by_id(marked.get("aria-describedby")).text == error
        assert marked.tag == "select" or marked.value == typed
        assert wishes(ada) == {}
    submit(ada, link, again, {field: "none"})
    assert wishes(ada) == {"quiet_hours": {"start": "22:00", "end": "08:00"}, "categories": OFF}


def test_form_that_arrives_incomplete_turns_nothing_off(ada):
    link = preferences_link(ada)
    for body in ("", "shown=5", "shown=%5B", "shown=" + "[" * 100_000, b"\xff\xfe"):
        assert ada.post(link, key=None, headers=FORM, body=body).status == 400
    assert wishes(ada) == {}


def test_any_text_in_any_field_is_saved_or_refused(ada):
    link = preferences_link(ada)
    page = visit(ada, link)
    texts = st.text(max_size=8) | st.sampled_from(['{"quiet":[],"time_zone":{}}', "[]", "24:00", "5m", "utc"])

    @settings(max_examples=40, suppress_health_check=list(HealthCheck))
    @given(st.dictionaries(st.sampled_from(sorted(page.forms[0].inputs.keys())), texts, max_size=4))
    def check(changes):
        assert submit(ada, link, page, changes).status in (303, 400, 422)

    check()


def test_language_is_the_chosen_one_the_profiles_the_browsers_or_the_projects(ada):
    link, german = preferences_link(ada), {"accept-language": "sv-SE, en;q=0.8, de;q=0.9, fr;q=0"}
    assert visit(ada, link).get("lang") == "en"
    assert visit(ada, link, **german).get("lang") == "de"
    ada.patch("/v1/users/ada", {"locale": "de-AT"})
    assert "Neue Follower" in visit(ada, link, **{"accept-language": "en"}).text_content()
    assert "New followers" in visit(ada, f"{link}?lang=en", **german).text_content()


def test_sending_and_the_bells_script_load_no_page():
    code = (
        "import sys; from bellpull.api.resolver import ApiResolver; app = ApiResolver();"
        "app.include_routers_for('/v1/notifications'); app.include_routers_for('/bell.js');"
        "print(sorted(name for name in sys.modules if name.startswith('bellpull.api.pages.')))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "['bellpull.api.pages.bell']\n"


def test_the_german_pages_and_the_bell_say_du_as_the_starters_templates_do(bell):
    for text in (str(BUILT_IN.translator("de").translations), bell.get("/bell.js").text):
        assert "Deine" in text and not re.findall(r"\b(?:Sie|Ihnen|Ihr\w*)\b", text)
