"""The suppression list: addresses and numbers that nothing is sent to."""

from typing import Any

from bellpull.api.access import allow
from bellpull.api.batches import run_batch
from bellpull.api.operations import ApiRouter
from bellpull.api.params import PathAddress
from bellpull.api.request import ApiRequest
from bellpull.schemas.people import SuppressionBatch, SuppressionEntry, SuppressionRequest
from bellpull.usecases import suppressions

router = ApiRouter()


@router.operation("POST", "/v1/suppressions/batch", allow("users"), reply="BatchResults")
def suppress_many(request: ApiRequest, body: SuppressionBatch) -> dict[str, Any]:
    """Suppress up to 1,000 addresses"""

    def run(_: int, entry: SuppressionEntry) -> dict[str, str]:
        address = request.full_address(entry.address)
        suppressions.add(request.services, address, entry.reason)
        return {"address": address, "status": "suppressed"}

    entries = [{"address": entry} if isinstance(entry, str) else entry for entry in body.suppressions]
    return run_batch(request.services, SuppressionEntry, entries, lambda entry: entry.address, run)


@router.operation("GET", "/v1/suppressions/<address>", allow("read", "users"), reply="Suppression")
def get_suppression(request: ApiRequest, address: PathAddress) -> dict[str, Any]:
    """Why an address is suppressed"""
    return suppressions.look_up(request.services, request.full_address(address))


@router.operation("PUT", "/v1/suppressions/<address>", allow("users"), reply="Suppression")
def suppress(request: ApiRequest, address: PathAddress, body: SuppressionRequest) -> dict[str, Any]:
    """Suppress an address"""
    return suppressions.add(request.services, request.full_address(address), body.reason)


@router.operation("DELETE", "/v1/suppressions/<address>", allow("users"), status=204)
def lift_suppression(request: ApiRequest, address: PathAddress) -> None:
    """Take an address off the list"""
    request.services.store.suppressions.lift(request.full_address(address))
