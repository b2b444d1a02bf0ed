"""The arguments that a question gives."""

from dataclasses import dataclass, field, replace
from datetime import date, datetime

from gtfsbench.grounding.resolved import Dates, Times
from gtfsbench.modes.ps.guided.conditions import Condition


@dataclass(frozen=True)
class Slots:
    """What a question gives. A call fits only if it has a use for all of it."""

    text: str  # in lower case, with STOP, ROUTE, DAY, TIME and the like for what is named
    now: datetime
    usual_day: date | None = None  # for a question that needs a day and names none
    conditions: dict[str, Condition] = field(default_factory=dict)  # `stop`, `other_stop`, `route`, or a column's name
    days: dict[str, Dates] = field(default_factory=dict)  # `day` and `other_day`
    time: Times | None = None
    amounts: dict[str, str] = field(default_factory=dict)  # by the names in amounts.py, as SQL
    unread: frozenset[str] = frozenset()  # what no call has a use for, such as an unknown name
    one_agency: bool = False  # whether the feed has only one
    linked: bool = False  # whether some trip goes from `stop` to `other_stop`

    @property
    def given(self) -> set[str]:
        """The name of each argument."""
        return {*self.conditions, *self.days, *self.amounts, *self.unread, *(["time"] if self.time else [])}

    def keeping(self, name: str, kept: str) -> "Slots":
        """These slots with only one of a pair, such as `day` and `other_day`, under the name of the first."""
        pair = (name, f"other_{name}")
        conditions = {
            name if key == kept else key: v for key, v in self.conditions.items() if key == kept or key not in pair
        }
        days = {name if key == kept else key: v for key, v in self.days.items() if key == kept or key not in pair}
        return replace(self, conditions=conditions, days=days)


def seconds_of(moment: datetime) -> int:
    """The seconds since midnight."""
    return moment.hour * 3600 + moment.minute * 60 + moment.second
