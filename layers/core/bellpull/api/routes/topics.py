"""Subscriptions to topics. A topic exists as long as it has a subscriber."""

from typing import Annotated, Any

from aws_lambda_powertools.event_handler.openapi.params import Query

from bellpull.api.access import allow
from bellpull.api.operations import ApiRouter
from bellpull.api.params import PathTopic, PathUserId
from bellpull.api.request import ApiRequest
from bellpull.pipeline.shared.requests.new_ids import check_topic, check_user_ids
from bellpull.schemas.people import Subscribers
from bellpull.schemas.queries import UserPaging

router = ApiRouter()


@router.operation("POST", "/v1/topics/<topic>/subscribers", allow("users"), reply="Subscribed")
def subscribe(request: ApiRequest, topic: PathTopic, body: Subscribers) -> dict[str, Any]:
    """Subscribe up to 1,000 users"""
    check_topic(request.services, topic)
    check_user_ids(request.services, body.user_ids, "user_ids")
    request.services.store.topics.subscribe(topic, body.user_ids, request.services.clock.stamp())
    return {"topic": topic, "subscribed": len(set(body.user_ids))}


@router.operation("GET", "/v1/topics/<topic>/subscribers", allow("read", "users"), reply="SubscriberPage")
def list_subscribers(
    request: ApiRequest, topic: PathTopic, query: Annotated[UserPaging, Query()]
) -> dict[str, Any]:
    """A topic's subscribers, in no particular order"""
    user_ids, next_cursor = request.services.store.topics.subscribers(topic, query.limit, query.cursor)
    return {"items": [{"user_id": user_id} for user_id in user_ids], "next": next_cursor}


@router.operation("DELETE", "/v1/topics/<topic>/subscribers/<user_id>", allow("users"), status=204)
def unsubscribe(request: ApiRequest, topic: PathTopic, user_id: PathUserId) -> None:
    """Unsubscribe a user"""
    request.services.store.topics.unsubscribe(topic, user_id)
