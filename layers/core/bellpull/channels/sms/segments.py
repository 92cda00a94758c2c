"""A text message's length, as carriers bill it (3GPP TS 23.038)."""

from bellpull.domain.deliveries.content import Content
from bellpull.domain.errors import Unrenderable

_BASIC = (
    "@£$¥èéùìòÇ\nØø\rÅåΔ_ΦΓΛΩΠΨΣΘΞÆæßÉ !\"#¤%&'()*+,-./0123456789:;<=>?"
    "¡ABCDEFGHIJKLMNOPQRSTUVWXYZÄÖÑÜ§¿abcdefghijklmnopqrstuvwxyzäöñüà"
)
_EXTENSION = frozenset("\f^{}\\[~]|€")  # each takes an escape as well
GSM_ALPHABET = _EXTENSION | frozenset(_BASIC)

# In characters: the size of a single segment, of each segment of a longer message, and AWS's maximum.
_SIZES = {"GSM-7": (160, 153, 1530), "UCS-2": (70, 67, 630)}


def measured(body: str) -> Content:
    """Returns the body with its encoding and its number of segments."""
    if GSM_ALPHABET.issuperset(body):
        encoding, widths = "GSM-7", [1 + (char in _EXTENSION) for char in body]
    else:
        encoding, widths = "UCS-2", [1 + (char > "\uffff") for char in body]
    single, each, most = _SIZES[encoding]
    units = sum(widths)
    if units > most:
        raise Unrenderable("too_large", f"the SMS has {units:,} {encoding} characters; AWS takes {most:,}")
    segments, used = 1, 0
    if units > single:
        for width in widths:
            # A character of two units moves whole to the next segment.
            segments, used = (segments + 1, width) if used + width > each else (segments, used + width)
    return {"body": body, "segments": segments, "encoding": encoding}
