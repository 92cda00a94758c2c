"""The deployed console in Chromium: each role signs in through a provider, and does its work."""

from playwright.sync_api import expect

from bellpull.console.routes import ConsolePage, declared_routes
from tests.browser.steps import MARKUP, PHONE, api, assert_accessible, press
from tests.support.starter import ORDER


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name, exact=True).first.click()


def look_up(page, wanted):
    page.get_by_role("searchbox").fill(wanted)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_support_finds_out_why_lifts_a_bounce_and_signs_out(sign_in, staff_site):
    api(staff_site, "POST", "/v1/notifications", user_id=4821, **ORDER)
    api(staff_site, "POST", "/_dev/settle")
    for reason in ("bounced", "complained"):
        api(staff_site, "PUT", "/v1/suppressions/sam@example.com", reason=reason)
    page = sign_in("support")
    follow(page, "People")
    look_up(page, "sam@example.com")
    expect(page.locator("#person")).to_contain_text("an admin can lift this")
    assert_accessible(page, "a person")
    press(page, "Lift bounced")
    expect(page.locator("#person .suppression .pill")).to_have_text(["complained"])
    follow(page, "order_shipped")
    email = page.frame_locator("iframe").locator("body")
    expect(email).to_contain_text("8812")
    expect(email.get_by_role("link")).to_have_count(0)
    assert_accessible(page, "a notification")
    follow(page, "Suppressions")
    look_up(page, "+1 202 555 0123")
    assert_accessible(page, "an address")
    page.get_by_label("Note").fill(MARKUP)
    press(page, "Block this address")
    expect(page.locator("#entries")).to_contain_text(MARKUP)
    assert page.evaluate("document.cookie") == ""
    press(page, "Sign out")
    expect(page.get_by_role("heading")).to_have_text("You are signed out")
    assert page.goto(f"{staff_site.url}/console/people").status == 401
    assert_accessible(page, "signed out")


def test_an_editor_reaches_no_personal_data_and_a_stranger_nothing(sign_in, staff_site):
    page = sign_in("editor")
    expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
    expect(page.get_by_role("link", name="People")).to_have_count(0)
    assert page.goto(f"{staff_site.url}/console/people?q=4821").status == 403
    expect(page.get_by_role("alert")).to_contain_text("needs the support role")
    assert_accessible(page, "a wrong role")
    page = sign_in("stranger")
    expect(page.get_by_role("heading")).to_have_text("No access")
    expect(page.get_by_role("navigation")).to_have_count(0)
    assert_accessible(page, "no role")


def test_an_admin_pauses_cancels_erases_and_reads_the_audit_log(sign_in, staff_site):
    api(staff_site, "POST", "/v1/notifications", topic="fans", send_at="2027-02-01T00:00:00Z", **ORDER)
    page = sign_in("admin")
    follow(page, "Broadcasts")
    press(page, "Pause comment")
    press(page, "Cancel")
    expect(page.locator(".pill.cancelled")).to_be_visible()
    follow(page, "Overview")
    press(page, "Resume comment")
    expect(page.locator("#paused")).to_contain_text("No category is paused")
    follow(page, "People")
    look_up(page, "4822")
    follow(page, "Erase…")
    page.get_by_label("Type their id").fill("4822")
    assert_accessible(page, "erasure")
    press(page, "Erase")
    expect(page.get_by_role("status")).to_contain_text("The person is erased")
    follow(page, "Audit log")
    look_up(page, "4822")
    expect(page.locator("#entries b")).to_have_text(["Erased a person", "Looked at a person"])


def test_every_tab_is_accessible_fits_a_phone_and_loads_nothing_from_elsewhere(sign_in, staff_site):
    page, loaded = sign_in("admin"), []
    page.on("request", lambda request: loaded.append(request.url))
    page.set_viewport_size(PHONE)
    for route in declared_routes("deployed"):
        if isinstance(route, ConsolePage) and route.tab:
            assert page.goto(staff_site.url + route.path).status == 200
            assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], route.path
            assert_accessible(page, route.path)
    assert loaded and [url for url in loaded if not url.startswith(f"{staff_site.url}/console")] == []
