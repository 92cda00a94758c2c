"""DynamoDB filters out most rows that do not match a search of the log, so that we never parse them."""

from bellpull.store import deliveries
from bellpull.store.dynamodb import documents
from bellpull.usecases import delivery_log

DATA = {"author": "Ada", "text": "Hello", "url": "https://example.com"}


def send(bell, tenant):
    body = {"category": "comment", "user_id": "1", "channels": ["inbox"], "data": DATA, "tenant": tenant}
    return bell.post("/v1/notifications", body).json["notification_id"]


def found(bell, query):
    """Returns the ids on all pages, and how many pages there were."""
    pages = list(bell.pages(f"/v1/users/1/deliveries?{query}"))
    return [each["notification_id"] for page in pages for each in page["items"]], len(pages)


def test_a_search_goes_on_past_pages_without_a_match_and_parses_only_matches(start, monkeypatch):
    bell = start()
    sent = [send(bell, "ours" if number in (0, 1, 10) else "theirs") for number in range(11)]
    bell.settle()
    parsed, decode = [], deliveries.decode
    monkeypatch.setattr(deliveries, "decode", lambda item: parsed.append(item) or decode(item))
    monkeypatch.setattr(delivery_log, "_MOST_ROWS_SEARCHED", 4)
    assert found(bell, "tenant=ours&limit=3") == ([sent[10], sent[1], sent[0]], 2)
    assert len(parsed) == 3
    assert found(bell, "tenant=ours&channel=inbox&limit=1")[0] == [sent[10], sent[1], sent[0]]
    assert found(bell, "tenant=comment")[0] == []  # the text is in each row, but in another field


def test_a_compressed_row_is_found(start, monkeypatch):
    monkeypatch.setattr(documents, "_COMPRESSED_FROM", 0)
    bell = start()
    ours, _ = send(bell, "ours"), send(bell, "theirs")
    bell.settle()
    assert found(bell, "tenant=ours&category=comment")[0] == [ours]
