import csv
import io
import json
import tracemalloc
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bellpull.cli.importing.batches import upload
from bellpull.cli.importing.rows import ImportRow
from bellpull.cli.importing.source import open_source
from bellpull.cli.importing.text import TextFile
from bellpull.domain.errors import Refused
from bellpull.schemas.fields import MAX_BODY, MAX_USERS
from bellpull_client.transport import encode
from tests.support.front import fronting

CLEAN = 'user_id,name,email,phone,plan\n1,"Müller, Jo",jo@example.com,+4915112345678,pro\n007,,,,free\n'
USERS = [
    {
        "user_id": "1",
        "name": "Müller, Jo",
        "email": "jo@example.com",
        "phone": "+4915112345678",
        "attributes": {"plan": "pro"},
    },
    {"user_id": "007", "attributes": {"plan": "free"}},
]
BODY = CLEAN.partition("\n")[2]
SEMICOLONS = "user_id;name;email;phone;plan\n1;Müller, Jo;jo@example.com;+4915112345678;pro\n007;;;;free\n"


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("import")


def saved(folder, content, name="users.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def source_of(folder, content, name="users.csv", encoding="utf-8"):
    return open_source(TextFile(saved(folder, content, name), encoding))


def read(*arguments, **options):
    return [row.error or row.user for row in source_of(*arguments, **options).rows()]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n,,,,\n\n"),
        CLEAN.replace(",", ", ").replace(",  ", ", "),
        SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
        "\ufeffsep=;\r\n" + SEMICOLONS,
        "sep=:\n" + SEMICOLONS.replace(";", ":"),
        "Customers, as of March;;;;\nID;4821\n;;;;\n" + SEMICOLONS,
        'The "spring list\n\n' + CLEAN,
        "User ID,Full Name, E-mail ,Mobile,PLAN\n" + BODY,
        'ID,NAME,"Email\nAddress",phoneNumber,Plan\u200b\n' + BODY,
        CLEAN.replace("+49", "'+49").replace("007", "'007"),
        CLEAN.replace("007", '"=""007"""'),
        CLEAN.replace("007", "\ufeffuser_id,name,email,phone,plan\n007"),
    ],
)
def test_a_file_as_spreadsheets_save_it_reads_as_a_clean_one(scratch, content):
    assert read(scratch, content) == USERS


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("phone", "4.9151E+11", "scientific notation"),
        ("phone", "4,9151E+11", "scientific notation"),
        ("phone", "4,915,112,345,678", "drops a + and leading zeros"),
        ("phone", "+491511234567.0", "decimals"),
        ("phone", "-879", "for a sum"),
        ("user_id", "4821.0", "decimals"),
        ("user_id", "4821,00", "decimals"),
        ("user_id", "1E+15", "scientific notation"),
        ("user_id", "4,821", "thousands separators"),
        ("user_id", "1234567890123450000", "only zeros after 15 digits"),
        ("user_id", "NULL", "missing value"),
        ("user_id", "Total", "row of totals"),
        ("name", "#REF!", "error mark"),
        ("account", "1.23457E+15", "scientific notation"),
    ],
)
def test_a_mangled_value_is_rejected_with_the_cause(scratch, column, cell, cause):
    cells = {"user_id": "1", "plan": "pro", column: cell}
    (fault,) = read(scratch, f"{';'.join(cells)}\n{';'.join(cells.values())}\n")
    assert column in fault and cell in fault and cause in fault


def test_ids_that_only_look_mangled_are_kept(scratch):
    ids = ["12e45", "1.5", "1234567890123456789", "1234567890123456781", "1234567890123450000"]
    assert [user["user_id"] for user in read(scratch, "\n".join(["id", *ids, '="4821.0"']))] == [
        *ids,
        "4821.0",
    ]


def test_other_columns_make_truths_devices_and_attributes(scratch):
    header = "id,Email verified,Platform,Push token,Signup date,attributes.Mobile,preferences\n"
    assert read(scratch, header + '1,FALSE,iOS,ab,2026-03-01,yes,"{""locale"": ""de""}"\n2,maybe,,,,,\n') == [
        {
            "user_id": "1",
            "email_verified": False,
            "devices": [{"platform": "apns", "push_token": "ab"}],
            "attributes": {"signup_date": "2026-03-01", "Mobile": "yes"},
            "preferences": {"locale": "de"},
        },
        "email_verified: must be true or false.",
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"user_id": 4821.0}', "decimals"),
        ('{"user_id": 1, "phone": 4915112345678.0}', "has decimals"),
        ('{"user_id": 1, "phone": "+1", "Mobile": "+2"}', '"phone" and "Mobile" both mean phone'),
        ('{"user_id": 1, "user_id": 2}', "given twice"),
        ('{"user_id": 1, "a": 1e999}', "not a number"),
        ('{"user_id": 1,', "not valid JSON"),
        ('{"a":' * 100_000, "nested too deeply"),
        ("[1]", "must be a JSON object"),
        ('{"name": "A"}', "every row needs one"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_json_line_is_rejected_alone(scratch, line, cause):
    first, fault, last = read(scratch, f'{{"id": 0}}\n{line}\n\n{{"id": 2}}', "users.jsonl")
    assert (first, last) == ({"user_id": 0}, {"user_id": 2}) and cause in fault


MANY = "user_id,name\n" + "".join(f"{n},A\n" for n in range(3000))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("user_id,Phone,Mobile\n1,+12025550123,\n", '"Phone" and "Mobile" both mean phone'),
        ("user_id,plan,Plan\n1,a,b\n", '"plan" and "Plan"'),
        ("name,email\nA,a@example.com\n", "column named user_id"),
        (MANY.encode() + "1,Müller\n".encode("cp1252"), "line 3002 is not UTF-8 text"),
        (CLEAN.encode("utf-16"), "--encoding utf-16"),
        (CLEAN.encode("utf-16-le").replace(b"\xfc", b"u"), "NUL"),
        (MANY + '1,"Ada\n2,Bob\n', "line 3002 has a quote that is not closed"),
        ('[{"user_id": 1}]', "not JSON Lines"),
        ("user_id\n" + "1" * 1_000_001, "line 2 has over 1,000,000 characters"),
        ("\n", "empty"),
    ],
    ids=lambda value: str(value[-20:]),
)
def test_a_fault_of_the_whole_file_is_named_before_anything_is_imported(scratch, content, words):
    with fronting(None) as front:
        result = front.run("users", "import", saved(scratch, content))
    assert (result.exit_code, front.requests) == (1, [])
    assert words in result.stderr and "Nothing was imported" in result.stderr


def test_a_named_encoding_is_read(scratch):
    for encoding in ("cp1252", "utf-16"):
        assert read(scratch, CLEAN.encode(encoding), encoding=encoding) == USERS
    with pytest.raises(Refused, match="not a text encoding"):
        read(scratch, CLEAN, encoding="zip")


def test_an_import_can_be_tried_run_and_run_again(front, tmp_path):
    file = saved(tmp_path, "\ufeff" + CLEAN)
    assert front.json("users", "import", file, "--dry-run")["created"] == 2
    assert front.bell.get("/v1/users/1").status == 404
    result = front.run("users", "import", file)
    assert (
        result.exit_code == 0 and "2 rows: 2 created" in result.stdout and "Attributes: plan" in result.stdout
    )
    assert front.bell.get("/v1/users/1").json.items() >= USERS[0].items()
    assert front.json("users", "import", file)["unchanged"] == 2
    assert list(tmp_path.iterdir()) == [file]


def test_an_import_wipes_nothing_and_undoes_no_opt_out(front, tmp_path):
    wishes = {
        "channels": {"sms": False},
        "categories": {"campaign": {"email": {"enabled": False, "digest": "daily"}}},
    }
    front.bell.user(
        1, [], wishes, name="Jo", email="jo@example.com", email_verified=False, attributes={"a": 1}
    )
    before = front.bell.get("/v1/users/1/export").json
    again = {
        "channels": {"sms": True},
        "categories": {"campaign": {"email": {"enabled": True, "digest": None}}},
    }
    line = {"user_id": 1, "name": None, "email": "", "attributes": {"a": None}, "preferences": again}
    files = {"a.csv": "id,name,email,email_verified,a\n1, ,,true,\n", "a.jsonl": json.dumps(line)}
    for name, content in files.items():
        assert front.json("users", "import", saved(tmp_path, content, name))["unchanged"] == 1
    assert front.bell.get("/v1/users/1/export").json == before


def test_rejected_rows_run_no_formula_and_import_once_mended(front, tmp_path):
    content = "id;name;email;phone;@x\n1;=cmd();nope;+12025550123;-5\n2;B;;;\n3;C;;;;extra\n"
    file = saved(tmp_path, content)
    result = front.run("users", "import", file)
    assert result.exit_code == 4 and "1 created, 0 updated, 0 unchanged, 2 rejected" in result.stdout
    rejects = tmp_path / "users.rejected.csv"
    header, first, second = csv.reader(rejects.read_text("utf-8-sig").splitlines(), delimiter=";")
    assert header == ["import_error", "id", "name", "email", "phone", "'@x"]
    assert first[0].startswith("line 2: email:")
    assert first[1:] == ["1", "'=cmd()", "nope", "'+12025550123", "'-5"]
    assert second[0].startswith("line 4: column 6 has a value but no heading")

    mended = rejects.read_text("utf-8").replace("nope", "a@example.com").replace("extra", "")
    rejects.write_text(mended, "utf-8")
    assert front.json("users", "import", file)["rejects_file"].endswith("users.rejected-2.csv")
    assert front.json("users", "import", rejects)["created"] == 2
    user = front.bell.get("/v1/users/1").json
    assert (user["name"], user["phone"], user["attributes"]) == ("=cmd()", "+12025550123", {"@x": "-5"})
    assert front.json("users", "import", file, "--rejects", file)["code"] == "same_file"
    assert file.read_text() == content


def test_a_line_that_spoils_a_whole_request_is_rejected_alone(front, tmp_path):
    lines = [{"id": 1}, {"id": 2, "name": "\ud800"}, {"id": 3}, {"id": 4, "a": "é" * 200_000}, {"id": 5}]
    content = "\n".join(json.dumps(line, ensure_ascii="name" in line) for line in lines)
    summary = front.json("users", "import", saved(tmp_path, content, "u.jsonl"))
    assert (summary["created"], [each["line"] for each in summary["errors"]]) == (3, [2, 4])
    kept = [json.loads(line) for line in (tmp_path / "u.rejected.jsonl").read_text("utf-8").splitlines()]
    assert [each for each in kept if each.pop("import_error")] == [lines[1], lines[3]]


def test_an_import_that_is_cut_short_says_how_far_it_came(scratch):
    with fronting(None) as front:
        front.script = [
            (200, {}, {"items": [{"status": "created"}] * 1000}),
            (503, {"Retry-After": "3600"}, {"code": "unavailable", "detail": "Busy."}),
        ]
        result = front.run("users", "import", saved(scratch, MANY))
    assert result.exit_code == 3 and "after 1,000 of 3,000 rows" in result.stderr


def accepting(seen=lambda users: None):
    def update_users(users, **options):
        seen(users)
        return [{"status": "created"}] * len(users)

    return SimpleNamespace(update_users=update_users)


def test_batches_stay_within_the_limits_of_the_api():
    rows = [ImportRow(n, [], {"user_id": n, "name": "あ" * (n < 1000) * 255}) for n in range(3000)]
    batches = []
    assert [row for row, _ in upload(accepting(batches.append), rows, False)] == rows
    assert max(map(len, batches)) == MAX_USERS
    assert 0.8 * MAX_BODY < max(len(encode({"users": each})) for each in batches) < MAX_BODY


def test_memory_does_not_grow_with_the_file(scratch):
    def peak(rows):
        file = saved(scratch, "id,name\n" + "".join(f"{n:06},A\n" for n in range(rows)))
        tracemalloc.start()
        try:
            assert (
                sum(1 for _ in upload(accepting(), open_source(TextFile(file, "utf-8")).rows(), False))
                == rows
            )
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(9000) < peak(3000) * 1.1


PIECES = st.sampled_from(
    [*",;\t\"'\n\r {}[]:=+-@.0\\\ufeff", "id", "phone", "devices", "attributes", "sep=", "null", "E+11", "é"]
)


@settings(max_examples=300)
@given(
    st.sampled_from(["", "id,name,devices\n", "id;attributes;push_token\n1;", '{"id":1}\n{"id":1,"']),
    st.lists(PIECES, max_size=30).map("".join).map(str.encode) | st.binary(max_size=30),
)
def test_any_file_is_refused_or_has_each_row_accounted_for(scratch, start, rest):
    try:
        source = source_of(scratch, start.encode() + rest)
    except Refused as refusal:
        assert "Nothing was imported" in refusal.detail
        return
    rows = list(source.rows())
    assert len(rows) == source.count
    assert all(bool(row.user and encode(row.user)) != bool(row.error) for row in rows)


@settings(max_examples=200)
@given(st.lists(st.lists(PIECES, max_size=4).map("".join), min_size=2, max_size=4), st.sampled_from(",;\t"))
def test_a_rejected_row_is_no_formula_and_reads_back_the_same(scratch, cells, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL).writerows(
        [["id", "name", "a"], ["1", *cells]]
    )
    source = source_of(scratch, text.getvalue())
    (row,) = source.rows()
    written = source.rejects_header() + source.rejected(row, "why")
    _, kept = csv.reader(io.StringIO(written, newline=""), delimiter=separator)
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in kept)
    (again,) = source_of(scratch, written).rows()
    assert again.user == row.user
