"""The bell's live updates. Its poll is a day long here, so only the socket can explain what it shows."""

import pytest
from playwright.sync_api import expect

from bellpull.domain.timing.spans import DAY
from tests.browser.steps import api, comments, embed, open_bell, press, set_attributes, token

# Lets a test see the page's sockets, and lose what they receive.
WATCH_SOCKETS = """
    sockets = []; heard = []; sent = []; deaf = false;
    WebSocket = class extends WebSocket {
        constructor(url) {
            super(url);
            sockets.push(this);
            this.addEventListener("message", (event) => {
                heard.push(JSON.parse(event.data).type);
                if (deaf) event.stopImmediatePropagation();
            });
        }
        send(text) { sent.push(text); super.send(text); }
    };
    calls = 0; pending = 0;
    fetch = ((real) => (...given) => (calls++, pending++, real(...given).finally(() => pending--)))(fetch);
"""


@pytest.fixture(scope="module")
def tab(browser):
    with browser.new_context(locale="en-GB") as context:
        context.clock.install()
        context.add_init_script(WATCH_SOCKETS)
        yield context.new_page()


def until(page, condition):
    """Playwright's own waiting would need `eval`, which the page's policy forbids."""
    for _ in range(600):
        if page.evaluate(condition):
            return
        page.wait_for_timeout(50)
    pytest.fail(f"Never true: {condition}")


def connected(page, sockets=1):
    """Also lets the fetch that follows an opening end, so that it cannot explain a later change."""
    until(page, f"sockets.length === {sockets} && sockets.at(-1).readyState === 1 && !pending")
    page.clock.run_for(600)
    until(page, "!pending")


def start(page, site, app):
    embed(page, site, app, poll=DAY)
    connected(page)


def test_a_new_item_shows_in_two_tabs_and_reading_it_in_one_clears_the_other(browser, page, site, app):
    start(page, site, app)
    with browser.new_context() as apart:  # which shares nothing with the first but the service
        apart.clock.install()
        apart.add_init_script(WATCH_SOCKETS)
        other = apart.new_page()
        open_bell(page, 0)
        start(other, site, app)
        comments(site, {})
        expect(page.locator("li.unread")).to_contain_text(["Ada commented"])
        expect(other.locator(".badge")).to_have_text("1")
        press(page, "Mark as read: Ada commented")
        expect(other.locator(".badge")).to_be_hidden()


def test_a_dropped_socket_is_reopened_and_what_was_missed_is_fetched(page, site, app):
    start(page, site, app)
    page.evaluate("deaf = true")
    comments(site, {})
    until(page, "heard.length")
    page.evaluate("deaf = false")
    site.service.sockets.close_all()
    expect(page.locator(".badge")).to_have_text("1")
    connected(page, 2)
    comments(site, {})
    expect(page.locator(".badge")).to_have_text("2")


def test_pings_keep_the_socket_and_a_lost_pong_replaces_it(page, site, app):
    start(page, site, app)
    for pings in (1, 2):
        page.clock.fast_forward("05:01")
        until(page, f"heard.length === {pings}")
    assert page.evaluate("[sent, heard, sockets.length]") == [["ping"] * 2, ["pong"] * 2, 1]
    page.evaluate("deaf = true")
    page.clock.fast_forward("05:01")
    page.clock.fast_forward("00:31")
    connected(page, 2)


def test_reconnecting_backs_off_until_a_connection_has_lasted(page, site, app):
    start(page, site, app)
    page.evaluate("Math.random = () => 0")  # the shortest pauses
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 20)
    try:
        for sockets, (lasts, pause) in enumerate(((0, 1000), (0, 2000), (0, 4000), (61_000, 1000)), start=2):
            page.clock.run_for(lasts)
            site.service.sockets.close_all()
            until(page, "sockets.at(-1).readyState === 3")
            calls = page.evaluate("calls")
            page.clock.run_for(pause - 1)
            assert page.evaluate("calls") == calls
            page.clock.run_for(1)
            connected(page, sockets)
    finally:
        page.clock.resume()


def test_the_socket_of_an_expired_token_is_replaced_with_the_next_tokens(page, site, app):
    start(page, site, app)
    page.evaluate("asked = 0; addEventListener('bellpull:token-expired', () => asked++)")
    api(site, "POST", "/_dev/clock", advance=3601)
    page.clock.fast_forward("05:01")
    until(page, "asked === 1")
    set_attributes(page, {"token": token(site)})
    connected(page, 2)
    comments(site, {})
    expect(page.locator(".badge")).to_have_text("1")


def test_the_bell_comes_back_by_itself_after_an_outage(page, site, app):
    page.route("**/v1/**", lambda route: route.abort())
    comments(site, {})
    embed(page, site, app, poll=DAY)
    open_bell(page, 0)
    expect(page.get_by_role("status")).to_contain_text("cannot be reached")
    page.unroute_all()
    page.clock.fast_forward("01:00")
    expect(page.get_by_role("listitem")).to_have_count(1)
    expect(page.get_by_role("status")).to_be_empty()
    connected(page)


def test_the_poll_shows_an_item_whose_hint_was_lost(page, site, app):
    embed(page, site, app)
    connected(page)
    page.evaluate("deaf = true")
    comments(site, {})
    page.clock.fast_forward("01:01")
    expect(page.locator(".badge")).to_have_text("1")


def test_a_burst_of_hints_costs_two_fetches(page, site, app):
    start(page, site, app)
    calls = page.evaluate("calls")
    page.evaluate("""for (let n = 0; n < 50; n++)
        sockets[0].dispatchEvent(new MessageEvent("message", { data: '{"type": "changed"}' }))""")
    until(page, f"calls >= {calls + 2}")
    connected(page)
    assert page.evaluate("calls") == calls + 2


def test_a_policy_that_forbids_the_socket_leaves_the_poll_and_is_not_tried_again(page, site, app):
    app.socket_origin = ""
    embed(page, site, app)
    until(page, "sockets[0]?.readyState === 3")
    for count in ("1", "2"):
        comments(site, {})
        page.clock.fast_forward("06:00")
        expect(page.locator(".badge")).to_have_text(count)
    assert (page.evaluate("sockets.length"), len(page.faults)) == (1, 1)
    page.faults.clear()


def test_the_bell_that_an_eleventh_evicts_waits_to_be_used_and_hears_from_the_others(page, site, app):
    start(page, site, app)
    with page.context.new_page() as other:
        other.goto(app.url)
        other.evaluate("""bell = document.querySelector("bellpull-inbox");
            for (let n = 0; n < 9; n++) bell.after(bell.cloneNode())""")
        until(other, "sockets.filter((each) => each.readyState === 1).length === 10")
        until(page, "sockets[0].readyState === 3")
        page.clock.fast_forward("04:00")
        comments(site, {})
        expect(page.locator(".badge")).to_have_text("1")
        assert (page.evaluate("[sockets.length, heard]"), other.evaluate("sockets.length")) == (
            [1, ["evicted"]],
            10,
        )
    page.evaluate("dispatchEvent(new Event('focus'))")
    connected(page, 2)


def test_a_hidden_tab_gives_up_its_socket_and_catches_up_when_it_is_shown(page, site, app):
    hide = """hidden => {
        Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    start(page, site, app)
    page.evaluate(hide, True)
    page.clock.fast_forward("05:01")
    until(page, "sockets[0].readyState === 3")
    comments(site, {})
    page.evaluate(hide, False)
    expect(page.locator(".badge")).to_have_text("1")
    connected(page, 2)


def test_a_removed_bell_closes_its_socket(page, site, app):
    start(page, site, app)
    page.evaluate("document.querySelector('bellpull-inbox').remove()")
    until(page, "sockets[0].readyState === 3")
    page.clock.fast_forward("10:00")
    assert page.evaluate("[sockets.length, pending]") == [1, 0]


def test_the_local_consoles_bell_is_live(page, site):
    page.route("**/console/version", lambda route: route.abort())  # so that the console does not refresh it
    page.goto(f"{site.url}/console/people?q=4821")
    connected(page)
    comments(site, {})
    expect(page.locator("bellpull-inbox .badge")).to_have_text("1")
    page.unroute_all()


def test_the_local_consoles_bell_keeps_its_token_and_socket_until_the_token_expires(page, site):
    page.goto(f"{site.url}/console/people?q=4821")
    connected(page)
    bell = page.locator("bellpull-inbox")
    first = bell.get_attribute("token")
    api(site, "POST", "/_dev/clock", advance=60)
    page.evaluate("refresh()")
    assert (bell.get_attribute("token"), page.evaluate("sockets.length")) == (first, 1)
    api(site, "POST", "/_dev/clock", advance=3600)
    connected(page, 2)
