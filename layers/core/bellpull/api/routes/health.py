"""The health check."""

from bellpull.api.operations import ApiRouter
from bellpull.api.request import ApiRequest

router = ApiRouter()


@router.operation("GET", "/health", access=None, reply="Health")
def health(request: ApiRequest) -> dict[str, str]:
    """Whether the API answers"""
    return {"status": "ok"}
