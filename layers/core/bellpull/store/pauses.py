"""Categories' kill switches."""

from collections.abc import Callable, Iterable

from bellpull.domain.case import Pause
from bellpull.store.documents import Documents
from bellpull.store.table import Key, Table, Wanted


def _key(category: str) -> Key:
    return f"pause#{category}", "-"


class Pauses:
    def __init__(self, state: Table) -> None:
        self._pauses = Documents(state, Pause)

    def wanted(self, categories: Iterable[str], *, consistent: bool = True) -> Wanted[str, Pause]:
        return self._pauses.wanted({_key(each): each for each in categories}, consistent=consistent)

    def paused(self, categories: Iterable[str]) -> dict[str, float]:
        """Those that are paused, each with the time since when."""
        pauses = self.wanted(categories).now()
        return {category: pause.since for category, pause in pauses.items() if pause.since is not None}

    def change(self, category: str, edit: Callable[[Pause], object]) -> Pause:
        return self._pauses.change(_key(category), edit, Pause)
