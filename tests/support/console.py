"""The console as it is deployed, with a member of staff for each role."""

from urllib.parse import urlencode

import lxml.html

from bellpull.console.deployed.provider import StaffIdentity
from bellpull.console.deployed.sessions import Sessions
from tests.support.harness import URL
from tests.support.starter import CONFIG

ROLES = ("support", "editor", "admin")


def console_config(issuer="http://127.0.0.1:1", more=""):
    """The starter's configuration, where <role>@example.com and the group <role>-team hold each role."""
    roles = "".join(
        f'roles.{role} = {{ emails = ["{role}@example.com"], groups = ["{role}-team"] }}\n' for role in ROLES
    )
    section = f'[console]\nsign_in = "oidc"\nissuer = "{issuer}"\nclient_id = "bellpull"\n{more}\n{roles}'
    return f"{CONFIG}\n{section}"


class StaffBrowser:
    """Keeps cookies, and sends an Origin with its forms, as a browser does."""

    def __init__(self, bell):
        self.bell = bell
        self.cookies = {}

    def request(self, method, target, fields=None, **headers):
        cookie = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        sent = {"cookie": cookie, "origin": URL if method == "POST" else None} | headers
        reply = self.bell.service.request(
            method,
            target,
            {name: value for name, value in sent.items() if value},
            urlencode(fields or {}).encode(),
        )
        for each in reply.cookies:
            self.keep(each)
        return reply

    def keep(self, set_cookie):
        name, _, value = set_cookie.partition(";")[0].partition("=")
        self.cookies[name] = value

    def get(self, path, **query):
        return self.request("GET", f"{path}?{urlencode(query)}" if query else path)

    def page(self, path, **query):
        reply = self.get(path, **query)
        if reply.status == 303:
            reply = self.get(reply.headers["Location"])
        assert reply.status == 200, reply.text.partition("<body")[2]
        return lxml.html.fromstring(reply.text)

    def act(self, action, path="/console", **fields):
        return self.request("POST", path, {"action": action, **fields})


def signed_in(bell, role):
    """Skips the provider: tests/console/test_sign_in.py goes through it."""
    browser = StaffBrowser(bell)
    browser.keep(bell.wiring.once(Sessions).start(StaffIdentity(role, f"{role}@example.com", [])))
    return browser
