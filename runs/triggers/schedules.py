"""When a schedule's slots fall. Cron is read on the wall clock, and each reading is then placed in time."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

DAY = timedelta(days=1)
# No R or H: a slot must be the same for every scheduler.
CRON_FIELD = re.compile(
    r"([0-9*,/#L-]|sun|mon|tue|wed|thu|fri|sat|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)+", re.I
)


@cache
def time_zones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


@dataclass(frozen=True)
class Schedule:
    cron: str
    time_zone: str

    def check(self) -> None:
        fields = self.cron.split()
        if len(fields) != 5 or not all(CRON_FIELD.fullmatch(field) for field in fields):
            raise ValueError("Give five fields: minute, hour, day of the month, month and weekday, as in 30 7 * * 1-5.")
        try:
            self.after(datetime.now(UTC))
        except ValueError:
            raise ValueError("No date and time fits this. Check the range of each field.") from None

    @property
    def in_words(self) -> str:
        from cron_descriptor import FormatError, Options, get_description

        try:
            words = get_description(self.cron, Options(use_24hour_time_format=True, locale_code="en_US"))
        except FormatError:
            words = self.cron
        daily = re.fullmatch(r"[0-9]+ [0-9]+ \* \* \*", self.cron)
        return f"{words}{', every day' if daily else ''} ({self.time_zone})"

    def after(self, moment: datetime) -> datetime:
        """The first slot later than the moment, in UTC."""
        from croniter import croniter

        moment = moment.astimezone(UTC)
        readings = croniter(self.cron, self._wall(moment) - self._clock_change(moment))
        slots: list[datetime] = []
        # Around a change of the clocks, a later reading can be an earlier moment.
        while True:
            reading = readings.get_next(datetime)
            if slots and reading > self._wall(min(slots)) + self._clock_change(min(slots)):
                return min(slots)
            slots += [slot for slot in self._moments(reading) if slot > moment]

    def starting_at(self, slot: datetime, count: int) -> list[datetime]:
        slots = [slot]
        while len(slots) < count:
            slots.append(self.after(slots[-1]))
        return slots

    def local(self, moment: datetime) -> str:
        return f"{moment.astimezone(ZoneInfo(self.time_zone)):%a %d %b %Y, %H:%M %Z}"

    def _moments(self, reading: datetime) -> list[datetime]:
        """A skipped time moves forward with the clocks. A repeated one counts once, unless every hour has a slot."""
        zone = ZoneInfo(self.time_zone)
        first, second = (reading.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
        return [first, second] if second > first and self.cron.split()[1] == "*" else [first]

    def _wall(self, moment: datetime) -> datetime:
        return moment.astimezone(ZoneInfo(self.time_zone)).replace(tzinfo=None)

    def _clock_change(self, moment: datetime) -> timedelta:
        return abs(self._wall(moment + DAY) - self._wall(moment - DAY) - 2 * DAY)
