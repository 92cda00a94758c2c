"""Everything that is kept in DynamoDB."""

from bellpull import topology
from bellpull.aws import Aws
from bellpull.domain.clock import Clock
from bellpull.settings import Settings
from bellpull.store.allowances import Allowances
from bellpull.store.broadcasts import Broadcasts
from bellpull.store.deliveries import Deliveries
from bellpull.store.digests import Digests
from bellpull.store.inbox import Inbox
from bellpull.store.keys import Keys
from bellpull.store.notifications import Notifications
from bellpull.store.pace import Paces
from bellpull.store.pauses import Pauses
from bellpull.store.people import People
from bellpull.store.references import References
from bellpull.store.suppressions import Suppressions
from bellpull.store.table import Table
from bellpull.store.texts import Texts
from bellpull.store.timers import Timers
from bellpull.store.topics import Topics


class Store:
    def __init__(self, aws: Aws, settings: Settings, clock: Clock) -> None:
        def table(declared: topology.Table) -> Table:
            return Table(aws, settings.name(declared.name))

        state = table(topology.STATE)
        self.notifications = Notifications(table(topology.NOTIFICATIONS))
        self.people = People(table(topology.PEOPLE), state)
        self.deliveries = Deliveries(table(topology.DELIVERIES), clock)
        self.inbox = Inbox(table(topology.INBOX), clock)
        self.timers = Timers(table(topology.TIMERS))
        self.allowances = Allowances(state, clock)
        self.broadcasts = Broadcasts(state, clock)
        self.digests = Digests(state, clock)
        self.keys = Keys(state, clock)
        self.paces = Paces(state)
        self.pauses = Pauses(state)
        self.references = References(state, clock)
        self.suppressions = Suppressions(state)
        self.texts = Texts(state, clock)
        self.topics = Topics(state)
