"""What a heading means."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

ATTRIBUTE = "attributes."
REASON = "import_error"  # the column that a file of rejected rows adds, and that an import passes over

_SYNONYMS = {
    "user_id": "id uid",
    "name": "fullname displayname",
    "email": "emailaddress emailadresse mail",
    "phone": "phonenumber phoneno mobile mobilenumber mobileno mobilephone mobilephonenumber cell cellphone "
    "tel telephone telephonenumber telefon telefonnummer handy msisdn",
    "email_verified": "",
    "phone_verified": "mobileverified phonenumberverified",
    "slack_id": "slackuserid slackmemberid",
    "locale": "language lang",
    "time_zone": "tz",
    "push_token": "devicetoken",
    "attributes": "",
    "devices": "",
    "preferences": "",
    REASON: "",
}
_FIELDS = {
    spelling: field
    for field, synonyms in _SYNONYMS.items()
    for spelling in (field.replace("_", ""), *synonyms.split())
}


@lru_cache(maxsize=1024)  # JSON Lines repeats its keys on every line
def meaning(heading: str) -> str | None:
    """A field's name, or `attributes.` and an attribute's. None for a column with no heading."""
    visible = "".join(char for char in heading if unicodedata.category(char) != "Cf")
    plain = unicodedata.normalize("NFKC", visible).strip().lower()
    if field := _FIELDS.get(re.sub(r"[\W_]", "", plain)):
        return field
    if plain.startswith(ATTRIBUTE) and plain != ATTRIBUTE:
        return ATTRIBUTE + visible.strip()[len(ATTRIBUTE) :]
    return ATTRIBUTE + re.sub(r"[\s-]+", "_", plain) if plain else None


def is_field(meant: str | None) -> bool:
    return meant in _SYNONYMS


def meanings(headings: Iterable[str]) -> list[str | None]:
    """Raises ValueError if two mean the same, since either could be the right one."""
    first: dict[str, str] = {}
    meant = []
    for heading in headings:
        meant.append(field := meaning(heading))
        if field in first:
            raise ValueError(
                f'"{first[field]}" and "{heading.strip()}" both mean {field}. Remove or rename one.'
            )
        if field:
            first[field] = heading.strip()
    return meant
