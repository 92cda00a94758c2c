"""The marks that a spreadsheet leaves on a value that it took for a number. It is never guessed back."""

import re

_CURE = "Export it again with the column formatted as text"
_SHORTENED = f"is in scientific notation: a spreadsheet shortened it, and digits are lost. {_CURE}"
_SCIENTIFIC = (r"[+-]?\d+(?:[.,]\d+[eE][+-]?|[eE]\+)\d+", _SHORTENED)
_DECIMAL = (r"\+?\d+[.,]0+", f"has decimals, so a spreadsheet or a script took it for a number. {_CURE}")
_ERROR = (
    r"#(?:N/A|NV|NULL!|[A-Z/0]+[!?]|#{2,})",
    "is a spreadsheet's error mark. Mend the cell, or empty it",
)
_GROUPED = (
    r"[1-9]\d{0,2}(?:[,.'’\s]\d{3})+(?:[.,]0+)?",
    f"has thousands separators, so a spreadsheet took it for a number. {_CURE}",
)
_ANY = [(r"\d(?:[.,]\d+)?E\+[1-9]\d", _SHORTENED), _ERROR]
_BY_FIELD = {
    "user_id": [
        _SCIENTIFIC,
        _DECIMAL,
        _GROUPED,
        _ERROR,
        (r"NULL|null|NaN|nan|None|\\N", "is how an export writes a missing value"),
        (r"(?i:(?:grand |sub)?totals?|sum(?:me)?|gesamt):?", "begins a row of totals. Remove the row"),
    ],
    "phone": [
        _SCIENTIFIC,
        _DECIMAL,
        _ERROR,
        (r"[1-9][\d,]*", f"has no + and country code; a spreadsheet drops a + and leading zeros. {_CURE}"),
        (r"-\d+", f"is negative, as when a spreadsheet takes +1-202-555-0123 for a sum. {_CURE}"),
    ],
}
_SPREADSHEET_DIGITS = 15


def _joined(marks: list[tuple[str, str]]) -> tuple[re.Pattern[str], list[str]]:
    """Every cell is checked, so it gets one match, whose group is the place of its cause."""
    return re.compile("|".join(f"({pattern})" for pattern, _ in marks)), [cause for _, cause in marks]


_MARKS = {field: _joined(marks) for field, marks in _BY_FIELD.items()}
_OTHER_MARKS = _joined(_ANY)


def check(field: str, text: str) -> None:
    marks, causes = _MARKS.get(field, _OTHER_MARKS)
    if (found := marks.fullmatch(text)) and found.lastindex:
        raise ValueError(f'{field}: "{text}" {causes[found.lastindex - 1]}.')


class LongIds:
    """A spreadsheet turns each digit past the 15th into 0. One id may end so by chance; half do not."""

    def __init__(self) -> None:
        self._lead = 0  # of those that end so over those that do not

    def see(self, user_id: str) -> None:
        if _is_long(user_id):
            self._lead += 1 if _ends_in_zeros(user_id) else -1

    def check(self, user_id: str) -> None:
        if self._lead >= 0 and _is_long(user_id) and _ends_in_zeros(user_id):
            cause = (
                f"has only zeros after {_SPREADSHEET_DIGITS} digits, which is all that a spreadsheet keeps"
            )
            raise ValueError(f'user_id: "{user_id}" {cause}. {_CURE}.')


def _is_long(user_id: str) -> bool:
    return len(user_id) > _SPREADSHEET_DIGITS and user_id.isdecimal() and user_id[0] != "0"


def _ends_in_zeros(user_id: str) -> bool:
    return not user_id[_SPREADSHEET_DIGITS:].strip("0")
