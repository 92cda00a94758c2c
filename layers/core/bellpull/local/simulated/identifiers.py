"""Placeholders for the AWS identifiers that a project needs only when it is deployed."""

from typing import Any

from bellpull.channels.email.config import SmtpConfig
from bellpull.project import Project

REGION = "us-east-1"
ACCOUNT = "123456789012"
ORIGINATION_NUMBER = "+12025550199"
_WEB_CONTACT = {"contact": "mailto:ops@example.com"}


def with_local_identifiers(
    project: Project,
    region: str = REGION,
    account: str = ACCOUNT,
    *,
    catcher: SmtpConfig | None = None,
    web_push: bool = False,
) -> Project:
    """Returns a copy of the project with a placeholder for each missing identifier.

    A `catcher` replaces its email providers. `web_push` adds a web provider if it lists none.
    """
    written = project.model_dump(by_alias=True, include={"email", "sms", "push"})
    _fill(written["email"], {"from": "Bellpull <no-reply@example.com>"})
    if catcher:
        written["email"]["providers"] = [catcher]
    for provider in written["sms"]["providers"]:
        if provider["type"] == "pinpoint":
            _fill(provider, {"origination_identity": ORIGINATION_NUMBER})
    pushes = written["push"]["providers"]
    for provider in pushes:
        apps = f"arn:aws:sns:{provider['region'] or region}:{account}:app"
        sns = {"apns_arn": f"{apps}/APNS/local", "fcm_arn": f"{apps}/GCM/local"}
        placeholders = {"sns": sns, "pinpoint": {"application_id": "local"}, "web": _WEB_CONTACT}
        _fill(provider, placeholders[provider["type"]])
    if web_push and pushes and all(each["type"] != "web" for each in pushes):
        web = {"type": "web", "rate": min(each["rate"] for each in pushes), **_WEB_CONTACT}
        written["push"]["providers"] = [*pushes, web]
    sections = {name: type(getattr(project, name)).model_validate(each) for name, each in written.items()}
    # Not `model_copy`, which would bring along the cached properties of the project as it was.
    kept = {name: getattr(project, name) for name in Project.model_fields}
    return Project.model_construct(**(kept | sections))


def _fill(section: dict[str, Any], placeholders: dict[str, str]) -> None:
    section.update({name: value for name, value in placeholders.items() if not section[name]})
