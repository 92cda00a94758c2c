"""The benchmark's project, and its seeded people and requests."""

import shutil
from datetime import datetime
from pathlib import Path
from random import Random
from typing import Any
from zoneinfo import ZoneInfo

from bellpull import paths

NOW = datetime.fromisoformat("2027-01-04T12:00:00Z").timestamp()
LONGEST_QUIET = 8  # hours

# The starter, with rates that cause no wait, and one long email.
_ADDED = """
[categories.newsletter]
kind = "marketing"
channels = ["email"]

[console]
sign_in = "cognito"
roles.admin.emails = ["staff@example.com"]

[stages.web]
push.providers = [{ type = "web", contact = "mailto:staff@example.com" }]

[stages.paced]
email.providers = [{ type = "ses", rate = 14 }]

[stages.pinpoint]
push.providers = [{ type = "pinpoint", rate = 200_000 }]
"""
_NEWSLETTER = '''
[email]
subject = "{{ stories[0].title }}"
html = """
<p>Hello {{ user.name }},</p>
{% for story in stories %}
<h2 style="margin:24px 0 8px;font-size:20px">{{ story.title }}</h2>
<p style="margin:0 0 12px;line-height:1.5">{{ story.text }} <a href="{{ story.url }}">Read on</a></p>
{% endfor %}
"""
'''
_LOCALES = ("en", "en-US", "en-GB", "de-DE", "de-AT", "fr-FR", "ja-JP")
_ZONES = ("UTC", "Europe/Berlin", "Europe/London", "America/New_York", "America/Los_Angeles", "Asia/Kolkata")
_NAMES = ("Sam Sample", "Zoë Beispiel", "Éloïse Exemple", "見本 花子", "Pat O'Placeholder")
_WORDS = (
    "spring",
    "garden",
    "sale",
    "today",
    "fresh",
    "offer",
    "café",
    "parcel",
    "week",
    "new",
    "your",
    "für",
)


def write_project(folder: Path) -> None:
    config = (paths.STARTER / paths.CONFIG_FILE).read_text("utf-8")
    for rate in (14, 3, 1000):
        config = config.replace(f"rate = {rate} ", "rate = 200_000 ")
    (folder / paths.CONFIG_FILE).write_text(config.replace("100_000", "1_000_000") + _ADDED, "utf-8")
    templates = shutil.copytree(paths.STARTER / paths.TEMPLATES_FOLDER, folder / paths.TEMPLATES_FOLDER)
    (templates / "newsletter" / "v1").mkdir(parents=True)
    (templates / "newsletter" / "v1" / "en.toml").write_text(_NEWSLETTER, "utf-8")


def _words(rng: Random, fewest: int, most: int) -> str:
    return " ".join(rng.choices(_WORDS, k=rng.randint(fewest, most))).capitalize()


def _device(rng: Random) -> dict[str, str]:
    if rng.random() < 0.5:
        return {"platform": "apns", "push_token": f"a{rng.randbytes(32).hex()[1:]}"}
    return {"platform": "fcm", "push_token": f"f{rng.randbytes(10).hex()}:APA91b{rng.randbytes(67).hex()}"}


def person(rng: Random, user_id: str) -> dict[str, Any]:
    """Someone whose messages go straight out, to one device."""
    return {
        "user_id": user_id,
        "name": rng.choice(_NAMES),
        "email": f"{user_id}@example.com",
        "phone": f"+1{rng.choice((202, 212, 312, 415))}555{rng.randint(101, 199):04d}",
        "locale": rng.choice(_LOCALES),
        "time_zone": rng.choice(_ZONES),
        "attributes": {"plan": rng.choice(("free", "plus", "team"))},
        "devices": [_device(rng)],
    }


def mixed_person(rng: Random, user_id: str) -> dict[str, Any]:
    """From no device to three. A fifth are in quiet hours, and a tenth have turned a channel off."""
    who = person(rng, user_id) | {"devices": [_device(rng) for _ in range(rng.choice((0, 1, 1, 1, 2, 2, 3)))]}
    hour, lot = datetime.fromtimestamp(NOW, ZoneInfo(who["time_zone"])).hour, rng.random()
    if lot < 0.2:
        start, end = (hour - 1) % 24, (hour + rng.randint(2, LONGEST_QUIET)) % 24
        who["preferences"] = {"quiet_hours": {"start": f"{start}:00", "end": f"{end}:00"}}
    elif lot < 0.3:
        who["preferences"] = {"channels": {rng.choice(("push", "email")): False}}
    return who


def notification(rng: Random, category: str, *channels: str, **audience: Any) -> dict[str, Any]:
    def link() -> str:
        return f"https://example.com/{rng.randbytes(6).hex()}"

    def story() -> dict[str, str]:
        return {"title": _words(rng, 3, 8), "text": _words(rng, 30, 80), "url": link()}

    data = {
        "order_shipped": lambda: {
            "order_id": rng.randrange(10**7),
            "carrier": rng.choice(("UPS", "DHL", "Royal Mail")),
            "arrives_on": f"2027-01-{rng.randint(5, 28):02d}",
        },
        "campaign": lambda: {"headline": _words(rng, 3, 8), "text": _words(rng, 8, 30), "url": link()},
        "comment": lambda: {"author": rng.choice(_NAMES), "text": _words(rng, 3, 40), "url": link()},
        "new_follower": lambda: {"follower": rng.choice(_NAMES)},
        "login_code": lambda: {"code": f"{rng.randrange(10**6):06d}"},
        "newsletter": lambda: {"stories": [story() for _ in range(rng.randint(3, 20))]},
    }[category]()
    return {"category": category, "data": data, **audience} | ({"channels": channels} if channels else {})


def mixed_notification(rng: Random, user_id: str) -> dict[str, Any]:
    """Each goes to all the channels of its category. Half the shipping updates have a collapse key."""
    shares = {"comment": 40, "order_shipped": 30, "new_follower": 20, "login_code": 5, "newsletter": 5}
    (category,) = rng.choices(list(shares), list(shares.values()))
    body = notification(rng, category, user_id=user_id)
    if category == "order_shipped" and rng.random() < 0.5:
        body["collapse_key"] = f"order-{body['data']['order_id']}"
    return body
