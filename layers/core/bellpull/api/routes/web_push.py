"""The public key that a page needs to subscribe a browser."""

from bellpull.api.operations import ApiRouter
from bellpull.api.request import ApiRequest
from bellpull.channels.push.config import VAPID_SECRET
from bellpull.channels.push.spec import WEB_PUSH
from bellpull.channels.push.web.vapid import public_key
from bellpull.domain.errors import Refused

router = ApiRouter()


@router.operation("GET", "/web-push-key", access=None, reply="WebPushKey")
def web_push_key(request: ApiRequest) -> dict[str, str]:
    """The public key that browsers subscribe with"""
    if not any(spec is WEB_PUSH for spec, _ in request.services.project.deployed_providers):
        provider = '{ type = "web", contact = "mailto:ops@example.com" }'
        cure = f"Add {provider} to the providers under [push], and `push` to a category's channels."
        raise Refused("web_push_not_configured", f"This project has no web push. {cure}", 404)
    return {"public_key": public_key(request.services.secrets.text(VAPID_SECRET))}
