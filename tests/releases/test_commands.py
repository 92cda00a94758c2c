"""`bellpull templates publish`, `pull`, `releases` and `rollback`, from a copy of the deployed project."""

import shutil
from datetime import timedelta

import pytest

from bellpull_client import Client
from tests.support.front import fronting
from tests.support.releases import FILE, OTHER, current, deploy, project, publish, sms, write


@pytest.fixture
def front(start, tmp_path, monkeypatch):
    bell = project(start)
    deploy(bell, {OTHER: sms("other")})
    monkeypatch.chdir(shutil.copytree(bell.folder, tmp_path / "project"))
    with fronting(bell) as front:
        front.folder = tmp_path / "project"
        yield front


def local(front, path):
    return (front.folder / "templates" / path).read_text()


def test_publish_sends_only_my_edits_and_rollback_undoes_them(front):
    before = publish(front.bell, {OTHER: sms("theirs")})
    assert front.json("templates", "publish")["changed"] == []
    for words in ("mine", "mine again"):
        write(front.folder, {FILE: sms(words)})
        assert front.json("templates", "publish", "--note", "Typo")["changed"] == [FILE]
        assert current(front.bell)["files"] == {FILE: sms(words), OTHER: sms("theirs")}
    assert "Typo" in front.run("templates", "releases").stdout
    front.json("templates", "rollback")
    assert current(front.bell)["files"][FILE] == sms("mine")
    assert front.json("templates", "rollback", before)["id"] == current(front.bell)["id"] == before


def test_pull_keeps_my_edits_and_neither_command_overwrites_the_other_side(front):
    write(front.folder, {FILE: sms("mine")})
    publish(front.bell, {OTHER: None, "new/v1/en.toml": sms("theirs")})
    assert front.json("templates", "pull")["changed"] == ["new/v1/en.toml", OTHER]
    assert (local(front, FILE), local(front, "new/v1/en.toml")) == (sms("mine"), sms("theirs"))
    assert not (front.folder / "templates" / OTHER).exists()

    publish(front.bell, {FILE: sms("theirs")})
    for command in ("pull", "publish"):
        refused = front.run("templates", command)
        assert refused.exit_code == 1 and FILE in refused.output
    assert (local(front, FILE), current(front.bell)["files"][FILE]) == (sms("mine"), sms("theirs"))
    front.json("templates", "pull", "--force")
    assert local(front, FILE) == sms("theirs")


@pytest.mark.parametrize("words", ["edited again", "first {{ text }}"])
def test_an_edit_that_follows_a_deployed_one_is_kept_and_published(front, words):
    front.json("templates", "pull")
    write(front.folder, {FILE: sms("deployed {{ text }}")})
    deploy(front.bell, {FILE: sms("deployed {{ text }}")})
    write(front.folder, {FILE: sms(words)})
    assert (front.json("templates", "pull")["changed"], local(front, FILE)) == ([], sms(words))
    assert front.json("templates", "publish")["changed"] == [FILE]
    assert current(front.bell)["files"][FILE] == sms(words)


def test_a_file_that_i_have_not_touched_does_not_undo_someone_elses_deploy(front):
    front.json("templates", "pull")
    deploy(front.bell, {FILE: sms("theirs")})
    write(front.folder, {OTHER: sms("mine")})
    assert front.json("templates", "publish")["changed"] == [OTHER]
    assert front.json("templates", "pull")["changed"] == [FILE]


def test_a_conflict_is_settled_by_publishing_the_file(front):
    publish(front.bell, {OTHER: sms("published")})
    deploy(front.bell, {OTHER: sms("deployed")})
    write(front.folder, {OTHER: sms("deployed")})
    assert OTHER in front.run("templates", "releases").stdout
    assert front.run("templates", "pull").exit_code == 1
    front.json("templates", "publish", "--force", f"templates/{OTHER}")
    assert (current(front.bell)["files"][OTHER], current(front.bell)["conflicts"]) == (sms("deployed"), [])


def test_pull_writes_nothing_outside_the_folder(front, tmp_path, monkeypatch):
    (tmp_path / "outside").mkdir()
    (front.folder / "templates/link").symlink_to(tmp_path / "outside")
    live = current(front.bell)
    for path in ("link/a.toml", "../../outside/a.toml", f"{tmp_path}/outside/a.toml", "a\\..\\..\\a.toml"):
        files = live["files"] | {path: "x", FILE: sms("theirs")}
        monkeypatch.setattr(Client, "release", lambda _, files=files: live | {"files": files})
        assert "unsafe_path" in front.run("templates", "pull", "--force").output
    assert (list((tmp_path / "outside").iterdir()), local(front, FILE)) == ([], sms("first {{ text }}"))


def test_the_client_tries_a_draft(front):
    with Client(front.url, "bellpull-dev") as client:
        base, files = client.release()["id"], {FILE: sms("draft")}
        assert client.check_draft(base, files)["ok"]
        assert client.preview_draft(base, files, "note")["items"][0]["content"]["body"] == "draft"
        test = {"user_id": 1, "category": "note", "expires_in": timedelta(minutes=5)}
        assert client.send_draft(base, files, test).startswith("ntf_")
        assert [each["change"] for each in client.release_changes(base)] == ["added"]
        assert client.release_conflicts() == []


def test_a_preview_names_its_release_and_so_does_why_if_rendering_failed(front):
    release = publish(front.bell, {FILE: sms("{{ 1 // (text | length - 2) }}")})
    asked = {"user_id": 1, "category": "note", "data": {"text": "no"}}
    assert front.bell.post("/v1/notifications/preview", asked).json["release"] == release
    front.bell.send(**asked)
    front.bell.settle()
    publish(front.bell, {FILE: sms("mended")})
    assert f"release {release}." in front.run("why", 1).stdout


def test_publish_names_the_file_and_line_that_it_cannot_send(front):
    for encoding, cause in (("latin-1", "is not UTF-8; save it with that encoding"), ("utf-8", "statement'")):
        (front.folder / "templates" / FILE).write_text(sms("café {{ text"), encoding)
        refused = front.run("templates", "publish")
        assert refused.exit_code == 1 and f"{FILE}:2: " in refused.output
        assert f"{cause}. (invalid_templates)" in refused.output
