"""The delivery log, export and erasure of a `to` recipient, by their address."""

from typing import Annotated

from aws_lambda_powertools.event_handler.openapi.params import Query

from bellpull.api.access import allow
from bellpull.api.operations import ApiRouter
from bellpull.api.params import PathAddress
from bellpull.api.request import ApiRequest
from bellpull.api.routes import users
from bellpull.domain.terms import Json
from bellpull.schemas.queries import Cursor, LogQuery
from bellpull.usecases import privacy
from bellpull.usecases.users import recipients

router = ApiRouter()


def _id_of(request: ApiRequest, address: str) -> str:
    return request.services.store.recipient_ids.of(request.full_address(address))


@router.operation("GET", "/v1/recipients/<address>", allow("read", "users"), reply="Recipient")
def get_recipient(request: ApiRequest, address: PathAddress) -> Json:
    """An address in its normal form, and the id of its log if it was sent to with `to`"""
    address = request.full_address(address)
    return {"address": address, "user_id": recipients.logged_id(request.services, address)}


@router.operation("GET", "/v1/recipients/<address>/deliveries", allow("read"), reply="DeliveryPage")
def list_recipient_deliveries(
    request: ApiRequest, address: PathAddress, query: Annotated[LogQuery, Query()]
) -> Json:
    """What was sent to an address with `to`, and why not"""
    return users.list_deliveries(request, _id_of(request, address), query)


@router.operation("GET", "/v1/recipients/<address>/export", allow("read"), reply="ExportPage")
def export_recipient(request: ApiRequest, address: PathAddress, query: Annotated[Cursor, Query()]) -> Json:
    """All that is stored on a `to` recipient; follow `next` for the rest"""
    return privacy.export(
        request.services, _id_of(request, address), query.cursor, request.full_address(address)
    )


@router.operation("DELETE", "/v1/recipients/<address>", allow("users"), status=204)
def erase_recipient(request: ApiRequest, address: PathAddress) -> None:
    """Erase what was sent to an address with `to`. Its opt-outs stay, and so does any user who has it"""
    privacy.erase(request.services, _id_of(request, address))
