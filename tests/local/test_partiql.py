"""The local service's parser reads back what the store writes, and refuses all else with a ValueError."""

from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bellpull.local.aws.partiql import Statement, parse
from bellpull.store.dynamodb.statements import ConditionalWrite, _request
from bellpull.store.dynamodb.table import keyed

seeded = settings(max_examples=60)
names = st.sampled_from(["doc", "text", "ttl", "rev", "r_delivered", "SET", "WHERE", "AND", "sent_9"])
items = st.dictionaries(names, st.sampled_from([{"S": "' ? \" AND"}, {"N": "1.5"}, {"B": b"?"}]), max_size=4)
writes = st.builds(
    ConditionalWrite,
    table=st.sampled_from(["bellpull-state", "a.b_c"]).map(lambda name: SimpleNamespace(name=name)),
    key=st.sampled_from([("it's",), ("a", '"?')]),
    attributes=items.filter(bool),
    expected=items,
    removed=st.lists(st.sampled_from(["old", "older"]), unique=True).map(tuple),
)
PIECES = ["", " ", "'", '"', "?", ",", "}", "\n", "é", " SET ", " OR ", ' AND "rev" = ?', ' SET "doc" = ?']


@seeded
@given(writes)
def test_a_write_is_read_back_whatever_its_names_and_values(write):
    removed = list(write.removed) if write.expected else []
    assert parse(_request(write)) == Statement(
        write.table.name, not write.expected, keyed(write.key), write.attributes, removed, write.expected
    )


@settings(seeded, max_examples=200)
@given(writes, st.integers(0, 150), st.integers(0, 3), st.sampled_from(PIECES), st.integers(0, 1))
def test_a_damaged_statement_is_refused_or_read_with_nothing_left_out(write, at, cut, piece, more):
    request = _request(write)
    text = request["Statement"]
    at %= len(text) + 1
    request["Statement"] = text[:at] + piece + text[at + cut :]
    request["Parameters"] += [{"S": "more"}] * more
    try:
        statement = parse(request)
    except ValueError:
        return
    read = [*statement.key.values(), *statement.attributes.values(), *statement.expected.values()]
    assert sorted(map(str, read)) == sorted(map(str, request["Parameters"]))
    assert "pk" in statement.key


@pytest.mark.parametrize(
    "text",
    [
        'UPDATE "t" SET "doc" = ? SET "doc" = ? WHERE "pk" = ?',
        'UPDATE "t" SET "doc" = ? REMOVE "doc" WHERE "pk" = ? AND "rev" = ?',
        'UPDATE "t" SET "sk" = ? WHERE "pk" = ? AND "sk" = ?',
        'UPDATE "t" SET "doc" = ? WHERE "pk" = ? AND "pk" = ?',
        'UPDATE "t" SET "doc" = ? WHERE "sk" = ? AND "rev" = ?',
        """INSERT INTO "t" VALUE {'pk': ?, 'doc': ?, 'doc': ?}""",
    ],
)
def test_a_statement_that_repeats_a_name_changes_the_key_or_lacks_it_is_refused(text):
    with pytest.raises(ValueError, match=r"twice|key"):
        parse({"Statement": text, "Parameters": [{"S": "a"}] * 3})
