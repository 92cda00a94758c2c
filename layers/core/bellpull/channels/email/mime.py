"""Writes a whole mail as bytes, for SMTP and for SES's raw content.

The `email` package writes the text and the HTML. The rest is joined here, because the package refuses a
file name with a line break, and takes several times the time and memory to write a large attachment.
"""

import re
from base64 import encodebytes
from collections.abc import Mapping
from email.message import MIMEPart
from email.policy import SMTP
from urllib.parse import quote

from bellpull.channels.email.headers import Senders, encoded_words, is_plain, unsubscribe_headers
from bellpull.domain.deliveries.content import Content
from bellpull.domain.deliveries.sending import OutgoingMessage
from bellpull.domain.email.files import Attachment

# "=_" cannot occur in base64 or in quoted-printable, so no content can end a part.
_BOUNDARY = "=_mixed"
_TEXT_BOUNDARY = "=_alternative"
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_.+-][A-Za-z0-9_.+ -]{0,59}")
_NAME_PIECE = 16  # characters on each line of an encoded file name


def write_mail(message: OutgoingMessage, senders: Senders, more_headers: Mapping[str, str]) -> bytes:
    """Blind copies are in no header: the provider is given their addresses separately."""
    subject, envelope = message.content["subject"], message.envelope
    headers = {
        "From": senders.mailbox,
        "To": message.to,
        "Cc": ",\r\n ".join(envelope.cc),
        "Reply-To": senders.reply_to or "",
        "Subject": subject if is_plain(subject) else encoded_words(subject),
        **unsubscribe_headers(message),
        **more_headers,
        "MIME-Version": "1.0",
    }
    if not envelope.attachments:
        return _header_lines(headers) + _text_and_html(message.content)
    headers["Content-Type"] = f'multipart/mixed; boundary="{_BOUNDARY}"'
    delimiter = f"\r\n--{_BOUNDARY}\r\n".encode()
    pieces = [_header_lines(headers), delimiter, _text_and_html(message.content)]
    for attachment in envelope.attachments:
        content = encodebytes(message.files[attachment.file]).replace(b"\n", b"\r\n")
        pieces += [delimiter, _attachment_headers(attachment), b"\r\n", content]
    return b"".join([*pieces, f"\r\n--{_BOUNDARY}--\r\n".encode()])


def _header_lines(headers: Mapping[str, str]) -> bytes:
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if value)
    return lines.replace("?= =?", "?=\r\n =?").encode("ascii")


def _text_and_html(content: Content) -> bytes:
    part = MIMEPart(SMTP)
    part.set_content(content.get("text", ""), cte="quoted-printable")
    if html := content.get("html"):
        part.make_alternative(_TEXT_BOUNDARY)
        part.add_alternative(html, subtype="html", cte="quoted-printable")
    return part.as_bytes()


def _attachment_headers(attachment: Attachment) -> bytes:
    # A reader parses the content of these two types as mail, and MIME forbids base64 for them.
    is_composite = attachment.content_type.startswith(("message/", "multipart/"))
    return _header_lines(
        {
            "Content-Type": "application/octet-stream" if is_composite else attachment.content_type,
            "Content-Transfer-Encoding": "base64",
            "Content-Disposition": ";\r\n ".join(["attachment", *_filename_parameters(attachment.filename)]),
        }
    )


def _filename_parameters(name: str) -> list[str]:
    """Percent-encodes any but the simplest name (RFC 2231), so that no character can end the header."""
    if _PLAIN_NAME.fullmatch(name):
        return [f'filename="{name}"']
    pieces = [quote(name[at : at + _NAME_PIECE], safe="") for at in range(0, len(name), _NAME_PIECE)]
    pieces[0] = f"utf-8''{pieces[0]}"
    if len(pieces) == 1:
        return [f"filename*={pieces[0]}"]
    return [f"filename*{number}*={piece}" for number, piece in enumerate(pieces)]
