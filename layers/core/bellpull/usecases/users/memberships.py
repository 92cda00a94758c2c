"""A person's state in a tenant: reading and changing it, and the end of their tokens when they leave."""

from collections.abc import Callable

from bellpull.domain.errors import Refused
from bellpull.domain.people.person import Person
from bellpull.domain.tenants.membership import Membership, membership_in_force
from bellpull.domain.terms import Json
from bellpull.domain.timing.clock import rfc3339
from bellpull.messaging.jobs import MoveDigestsJob
from bellpull.pipeline.schedule.timers import enqueue
from bellpull.pipeline.shared.requests.new_ids import check_user_ids
from bellpull.services import Services
from bellpull.store import keys
from bellpull.store.dynamodb.table import fetch_together
from bellpull.store.users.people import absent_person
from bellpull.usecases.reply_size import first_that_fit
from bellpull.usecases.users.choices import digest_settings, stored_choices
from bellpull.usecases.users.people import refuse_erased_token
from bellpull.usecases.users.writes import schedule_digest_move

MOST_BY_USER_TOKEN = 2000
_EXPORTED_A_PAGE = 1000
_BYTES_A_PAGE = 250_000  # fits in the room that an export's other parts leave


def read_member(services: Services, user_id: str, tenant: str | None) -> tuple[Person, Membership | None]:
    """Reads the person and their membership in one call. With no tenant, the membership is None."""
    if tenant is None:
        return services.store.people.get(user_id), None
    people = services.store.people.batch_get([user_id])
    memberships = services.store.memberships.batch_get([(user_id, tenant)])
    fetch_together(people, memberships)
    person = people.found.get(user_id) or absent_person(user_id)
    return person, membership_in_force(person, tenant, memberships.found.get((user_id, tenant)))


def refuse_ended_token(person: Person, membership: Membership | None, stamp: int | None) -> None:
    """Refuses a token or link from before the person was erased, or left its tenant.

    Pass a membership only if the token is for that tenant. `stamp` is the token's, and None for an API key.
    """
    refuse_erased_token(person, stamp)
    if membership and stamp is not None and membership.has_left_since(stamp):
        raise Refused(
            "unauthorized", "This token ended when its user left the tenant.", 401, left_tenant=True
        )


def check_room(services: Services, user_id: str, tenant: str) -> None:
    """A general user token can name any tenant, so without a limit it could store items without end."""
    store = services.store.memberships
    if store.batch_get([(user_id, tenant)]).fetch():
        return
    found, following = store.page_of_user(user_id, MOST_BY_USER_TOKEN, None)
    if following or len(found) == MOST_BY_USER_TOKEN:
        detail = f"tenant: is one more than {MOST_BY_USER_TOKEN:,}. Use an API key or a tenant token."
        raise Refused("too_many_tenants", detail)


def write(
    services: Services,
    user_id: str,
    tenant: str,
    edit: Callable[[Membership], object],
    token_stamp: int | None = None,
) -> tuple[Person, Membership]:
    """Edits the person's membership. `token_stamp` is given only for a token or link of that tenant."""
    check_user_ids(services, [user_id], "user_id")
    # Taken before the person is read, so that an erasure meanwhile covers this write.
    stamp = services.clock.stamp()
    person = services.store.people.get(user_id)
    move_digests: MoveDigestsJob | None = None

    def whole_edit(membership: Membership) -> None:
        nonlocal move_digests
        refuse_ended_token(person, membership, token_stamp)
        had_digests = digest_settings(membership)
        edit(membership)
        if digest_settings(membership) != had_digests:
            move_digests = schedule_digest_move(services, user_id)

    membership = services.store.memberships.change(person, tenant, stamp, whole_edit)
    if move_digests:
        enqueue(services, move_digests)
    return person, membership


def export_page(
    services: Services, person: Person, after: str | None, limit: int = _EXPORTED_A_PAGE
) -> tuple[list[Json], str | None]:
    """Returns a page of the person's memberships, and the `after` for the next."""
    found, following = services.store.memberships.page_of_user(person.id, limit, after)
    in_force = [each for each in found if each is membership_in_force(person, each.tenant, each)]
    items = first_that_fit(map(_report, in_force), _BYTES_A_PAGE)
    if len(items) < len(in_force):
        following = keys.membership(person.id, items[-1]["tenant"])[-1]
    return items, following


def _report(membership: Membership) -> Json:
    return {
        "tenant": membership.tenant,
        "away": membership.away,
        "left_at": rfc3339(membership.left / 1e6) if membership.left else None,
        "preferences": stored_choices(membership),
    }
