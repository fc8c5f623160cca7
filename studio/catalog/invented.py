"""Made-up trade for the sample files."""

import random
from datetime import date, timedelta
from decimal import Decimal

_NAMES = "Alder Birchmoor Cedarline Dunlin Elmstead Fernhill Gorsefield Heronsgate Ivybank Juniper Kestrel Larchway"
_TRADES = "Packaging Fasteners Electrical Tooling"
SUPPLIERS = [f"{name} {trade}" for name in _NAMES.split() for trade in _TRADES.split()]
GOODS = ["Cartons", "Stretch film", "Hex bolts", "Cable reels", "Work gloves", "Drill bits", "Pallets", "Labels"]


class Dice(random.Random):
    def money(self, least: int, most: int) -> Decimal:
        return Decimal(self.randrange(least * 100, most * 100)).scaleb(-2)

    def day(self, month: int, last: int = 24) -> date:
        return date(2026, month, self.randint(1, last))

    def after(self, day: date, most: int) -> date:
        return day + timedelta(self.randint(1, most))

    def deal(self, count: int, **faults: int) -> list[str]:
        """`count` labels in any order: so many of each fault, and the rest `clean`."""
        labels = [fault for fault, times in faults.items() for _ in range(times)]
        return self.sample(labels + ["clean"] * (count - len(labels)), count)
