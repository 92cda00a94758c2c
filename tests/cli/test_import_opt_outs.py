"""Other tools' exports: their opt-outs are kept, or the import asks. Their columns can be mapped."""

import json
from contextlib import suppress
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bellpull.cli.importing.columns import ColumnMap
from bellpull.cli.importing.opt_outs import OptOuts
from bellpull.cli.importing.source import open_source
from bellpull.cli.importing.text import TextFile
from bellpull.domain.errors import Refused
from bellpull_client.schemas import Channel
from tests.support.front import fronting


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


def saved(folder, content, name="users.csv"):
    (folder / name).write_text(content, "utf-8")
    return folder / name


def read(folder, content, *options, name="users.csv"):
    mapping = ColumnMap(options, get_args(Channel))
    source = open_source(TextFile(saved(folder, content, name), "utf-8"), mapping)
    return [
        row.error or row.user for row in OptOuts(source.file, mapping, source.rows()).applied(source.rows())
    ]


def both_formats(heading, *values):
    rows = [{"id": n, "email": f"{n}@example.com", heading: value} for n, value in enumerate(values)]
    quoted = (str(value).replace('"', '""') for value in values)
    yield f"id,email,{heading}\n" + "".join(
        f'{n},{n}@example.com,"{each}"\n' for n, each in enumerate(quoted)
    )
    yield "\n".join(map(json.dumps, rows))


@pytest.mark.parametrize(
    ("heading", "left", "stays", "channel"),
    [
        ("unsubscribed", True, False, "email"),
        ("Unsubscribed?", "Yes", "", "email"),
        ("opted_out", 1, 0, "email"),
        ("Do Not Email", "x", "", "email"),
        ("unsubscribed_at", 1767225600, "0000-00-00 00:00:00", "email"),
        ("Unsubscribe date", "1 Mar 2026", "NULL", "email"),
        ("UNSUB_TIME", "2026-03-01 08:30:00", "", "email"),
        ("CLEAN_TIME", "2026-03-01 08:30:00", "", "email"),
        ("Status", "unsubscribed", "subscribed", "email"),
        ("status", "cleaned", "active", "email"),
        ("Unsubscribed from all email", "true", "false", "email"),
        ("hs_email_optout", "true", "", "email"),
        ("emailBlacklisted", True, False, "email"),
        ("smsBlacklisted", True, False, "sms"),
        ("email_subscribe", "unsubscribed", "opted_in", "email"),
        ("push_subscribe", "unsubscribed", "subscribed", "push"),
        ("unsubscribed_from_emails_at", "2026-03-01T08:30:00Z", "", "email"),
        ("sms_opt_in", False, True, "sms"),
    ],
)
def test_a_clear_opt_out_is_kept(scratch, heading, left, stays, channel):
    for content in both_formats(heading, stays, left):
        preferences = [user.get("preferences") for user in read(scratch, content)]
        assert preferences == [None, {"channels": {channel: False}}]


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("unsubscribed", ["true", "perhaps"]),
        ("status", ["pending", "unsubscribed"]),
        ("status", ["active", "cancelled"]),
        ("status", ["active", "junk"]),
        ("Status", ["Unsubscribed (by admin)"]),
        ("Email status", ["Active", "Removed", "Awaiting confirmation"]),
        ("Mailing status", ["active", "inactive"]),
        ("sms_status", ["STOP"]),
        ("date_removed", ["", "2026-03-01"]),
        ("subscribed", [False]),
        ("newsletter", ["no"]),
        ("sms", [False]),
        ("segment", ["Unsubscribed"]),
        ("unsub_reason", ["too many"]),
        ("Email Marketing Consent", ["SUBSCRIBED", "UNSUBSCRIBED"]),
        ("Email Suppressions", ['[{"reason": "HARD_BOUNCE"}]']),
        ("Accepts Email Marketing", ["no"]),
        ("Opted out of email: One to One", ["true"]),
        ("Marketing contact status", ["Non-marketing contact"]),
        ("invalid_identifier", ["f", "t"]),
        ("notification_types", [1, -2]),
        ("listUnsubscribed", [[3]]),
        ("cio_subscription_preferences", ['{"topics": {"topic_1": false}}']),
        ("channel_types", ['{"email": false}']),
    ],
)
def test_a_doubtful_column_stops_the_import_until_it_is_explained(scratch, heading, values):
    for content in both_formats(heading, *values):
        with pytest.raises(Refused, match=r"(?s)on line \d.*Nothing was imported") as raised:
            read(scratch, content)
        assert raised.value.code == "unclear_opt_outs"
        assert raised.value.detail.isprintable()  # the terminal would show a line break as \n
        assert not any("preferences" in user for user in read(scratch, content, f"{heading}=attribute"))


def test_ordinary_columns_raise_no_question(scratch):
    content = (
        "id,email,status,subscription_status,unsubscribe_url,OPTIN_TIME,cookie_consent,subscriber_no,admin\n"
        "1,a@example.com,trial,canceled,https://example.com/u,2026-03-01,false,0,false\n"
    )
    (user,) = read(scratch, content)
    assert "preferences" not in user and len(user["attributes"]) == 7


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("status", ["active", "cancelled", "trial"]),
        ("status", ["active", "inactive", "deleted"]),
        ("subscription_tier", [0, 1]),
        ("unread_notifications", [0]),
        ("do_not_track", [True]),
    ],
)
def test_an_apps_own_states_and_counts_raise_no_question(scratch, heading, values):
    for content in both_formats(heading, *values):
        assert [user.get("preferences") for user in read(scratch, content)] == [None] * len(values)


@pytest.mark.parametrize("phone", ["4.9151E+11", "+1555"], ids=["by the command", "by the API"])
@pytest.mark.parametrize(
    ("heading", "cell"),
    [("email_opt_out", "true"), ("preferences", '"{""channels"": {""email"": false, ""sms"": true}}"')],
)
def test_a_row_that_is_rejected_still_unsubscribes_its_person(front, tmp_path, phone, heading, cell):
    front.bell.user("bob", email="bob@example.com", name="Bob")
    file = saved(tmp_path, f"id,name,phone,{heading}\nbob,Robert,{phone},{cell}\nann,Ann,{phone},\n")
    before = front.bell.get("/v1/users/bob/preferences").json
    front.run("users", "import", file, "--dry-run")
    assert front.bell.get("/v1/users/bob/preferences").json == before

    result = front.run("users", "import", file)
    assert result.exit_code != 0 and "opt-outs in 1 rejected row count" in result.stdout
    assert front.bell.get("/v1/users/bob").json["name"] == "Bob"
    front.bell.send(user_id="bob", category="campaign", data={"headline": "Sale"})
    front.bell.settle()
    assert front.bell.outbox("email") == []


def test_an_import_warns_of_opt_outs_that_it_could_not_apply(front, tmp_path):
    rows = [{"id": "4821.0", "email_opt_out": True}, {"id": "bob", "preferences": {"mail": "off"}}]
    result = front.run("users", "import", saved(tmp_path, "\n".join(map(json.dumps, rows))))
    assert "Any opt-out in 2 rejected rows could not be applied" in result.stdout


def test_an_opt_out_without_a_channel_is_asked_about_if_the_file_has_several(scratch):
    content = "id,email,phone,unsubscribed\n1,a@example.com,+12025550123,true\n"
    with pytest.raises(Refused, match="--column unsubscribed=unsubscribed:email"):
        read(scratch, content)
    (user,) = read(scratch, content, "unsubscribed=unsubscribed:sms+campaign.email")
    assert user["preferences"] == {
        "channels": {"sms": False},
        "categories": {"campaign": {"email": {"enabled": False}}},
    }


def test_listed_values_and_nested_names_can_be_mapped(scratch):
    lines = [
        {"id": n, "attributes": {"crm": {"stage": stage}}} for n, stage in enumerate(["Gone", "lead", None])
    ]
    content = "\n".join(map(json.dumps, lines))
    for option, expected in (("unsubscribed:sms:gone|lost", [1, 0, 0]), ("subscribed:sms:gone", [0, 1, 0])):
        assert ["preferences" in user for user in read(scratch, content, f"crm.stage={option}")] == expected


@pytest.mark.parametrize(
    ("heading", "values", "left"),
    [
        ("status", ["active", "unsubscribed", "cleaned"], [0, 1, 1]),
        ("notification_types", [1, -2, -22, 0], [0, 1, 1, 1]),
    ],
)
def test_the_option_that_a_question_suggests_keeps_every_opt_out(scratch, heading, values, left):
    content = f"id,{heading}\n" + "".join(f"{n},{value}\n" for n, value in enumerate(values))
    with pytest.raises(Refused) as raised:
        read(scratch, content)
    option = raised.value.detail.partition("--column ")[2].split()[0]
    assert ["preferences" in user for user in read(scratch, content, option)] == left


def test_a_mailchimp_list_of_leavers_needs_only_its_id(scratch):
    content = (
        "Email Address,First Name,Last Name,Phone Number,OPTIN_TIME,UNSUB_TIME,"
        "UNSUB_CAMPAIGN_TITLE,UNSUB_REASON\n"
        "ada@example.com,Ada,Lovelace,+12025550123,2025-01-01 10:00:00,2026-03-01 08:30:00,Spring,NORMAL\n"
    )
    (user,) = read(scratch, content, "Email Address=user_id")
    assert (user["user_id"], user["email"], user["name"]) == (
        "ada@example.com",
        "ada@example.com",
        "Ada Lovelace",
    )
    assert user["preferences"] == {"channels": {"email": False}}


def test_a_list_that_only_its_file_name_explains_is_asked_about(scratch):
    content, name = "id,email,created\n1,a@example.com,1767225600\n", "suppression_unsubscribes.csv"
    with pytest.raises(Refused, match="created=unsubscribed:email"):
        read(scratch, content, name=name)
    assert read(scratch, content, "created=unsubscribed:email", name=name)[0]["preferences"]
    with pytest.raises(Refused, match="people who have left"):
        read(scratch, "id,email,OPTIN_TIME\n1,a@example.com,2026-03-01\n", name=name)


def test_columns_can_be_mapped_and_names_are_joined(scratch):
    content = "_id,subscriberId,firstName,Nom,junk\n9,1,Ada,Lovelace,a\n8,2,太郎,山田,b\n7,3,,Cher,c\n"
    users = read(scratch, content, "subscriberId=user_id", "nom=last_name", "junk=ignore")
    assert [(each["user_id"], each["name"]) for each in users] == [
        ("1", "Ada Lovelace"),
        ("2", "山田太郎"),
        ("3", "Cher"),
    ]
    assert users[0]["attributes"] == {"_id": "9", "firstname": "Ada", "last_name": "Lovelace"}
    assert read(scratch, "id,Forename,Surname\n1,Ada,Lovelace\n")[0]["name"] == "Ada Lovelace"
    assert read(scratch, "id,name,first_name\n1,Countess,Ada\n")[0]["name"] == "Countess"


def test_a_column_that_is_mapped_to_attribute_sets_no_name_or_country(scratch):
    content = "id,First name,Last name,Country\n1,Ada,Lovelace,GB\n"
    (user,) = read(scratch, content, "First name=attribute", "Country=attribute")
    attributes = {"first_name": "Ada", "last_name": "Lovelace", "country": "GB"}
    assert user == {"user_id": "1", "attributes": attributes}


@pytest.mark.parametrize(
    ("option", "code", "words"),
    [
        ("user_id", 2, "HEADING=MEANING"),
        ("user_id=subscriberId", 2, "is not a meaning"),
        ("gone=unsubscribed:fax", 2, "is not a channel"),
        ("gnoe=unsubscribed:email", 1, "not in this file"),
    ],
)
def test_a_wrong_mapping_imports_nothing(scratch, option, code, words):
    with fronting(None) as front:
        result = front.run("users", "import", saved(scratch, "id,gone\n1,true\n"), "--column", option)
    assert (result.exit_code, front.requests) == (code, [])
    assert words in " ".join(result.stderr.replace("│", "").split())


def test_those_who_left_or_were_erased_get_no_campaign(front, tmp_path):
    content = (
        "id,email,unsubscribed\nann,ann@example.com,false\nbob,bob@example.com,true\neve,eve@example.com,\n"
    )
    file = saved(tmp_path, content)
    front.bell.delete("/v1/users/eve")
    result = front.run("users", "import", file)
    assert result.exit_code == 0
    for words in ("unsubscribed turns off email in 1 row", "Line 4: skipped", "2 created", "1 skipped"):
        assert words in result.stdout
    data = {"headline": "Sale", "text": "Now on.", "url": "https://example.com"}
    front.bell.send(user_ids=["ann", "bob", "eve"], category="campaign", data=data)
    front.bell.settle()
    assert [each["to"] for each in front.bell.outbox("email")] == ["ann@example.com"]
    assert front.json("users", "import", file, "--recreate-erased")["created"] == 1


def test_an_import_says_that_it_left_a_token_with_its_owner(front, tmp_path):
    front.bell.post("/v1/users/bob/devices", {"platform": "fcm", "push_token": "token-1"})
    summary = front.json("users", "import", saved(tmp_path, "id,platform,push_token\nann,fcm,token-1\n"))
    assert summary["partly_applied"] == 1 and "another user" in summary["notes"][0]["detail"]


KEYS = st.sampled_from(
    ["unsubscribed", "status", "preferences", "channels", "attributes", "email", "a.b", ""]
)
VALUES = st.recursive(
    st.sampled_from([None, True, False, 0, -2, 1.5, "", "unsubscribed", "[", '{"a":1}', "2026-03-01"])
    | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)
OPTION = st.lists(
    st.sampled_from([*"=:+|. ", "status=", "unsubscribed:", "email", "a", "ignore"]), max_size=5
)


@settings(max_examples=200)
@given(st.dictionaries(KEYS, VALUES, max_size=3), OPTION.map("".join))
def test_no_row_with_a_true_opt_out_is_imported_without_it(scratch, extra, option):
    with suppress(ValueError):
        ColumnMap([option], get_args(Channel)).fields_for(extra)
    with suppress(Refused):
        (user,) = read(scratch, json.dumps({"id": 1, "sms_opt_out": True} | extra))
        assert isinstance(user, str) or user["preferences"]["channels"]["sms"] is False
