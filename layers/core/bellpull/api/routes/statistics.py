"""Statistics."""

from typing import Annotated, Any

from aws_lambda_powertools.event_handler.openapi.params import Query

from bellpull.api.access import allow
from bellpull.api.operations import ApiRouter
from bellpull.api.request import ApiRequest
from bellpull.schemas.statistics import StatisticsQuery
from bellpull.usecases.statistics import statistics

router = ApiRouter()


@router.operation("GET", "/v1/stats", allow("read"), reply="Stats")
def get_stats(request: ApiRequest, query: Annotated[StatisticsQuery, Query()]) -> dict[str, Any]:
    """How many deliveries reached each status, by day, category, channel or reason"""
    return statistics(request.services, query.model_copy(update={"tenant": request.tenant(query)}))
