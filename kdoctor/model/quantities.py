"""Kubernetes' quantities, such as 500m and 2Gi."""

import re
from decimal import Decimal

QUANTITY = r"^\s*([+-]?[0-9]*\.?[0-9]*)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?\s*$"
UNITS = {
    **{unit: Decimal(1000) ** power for power, unit in enumerate([*"num", "", *"kMGTPE"], -3)},
    **{f"{unit}i": Decimal(1024) ** power for power, unit in enumerate("KMGTPE", 1)},
}


def quantity(value: object) -> Decimal | None:
    if not (match := re.match(QUANTITY, str(value))):
        return None
    number, unit = match[1], match[2] or ""
    try:
        return Decimal(number) * UNITS[unit] if unit in UNITS else Decimal(number + unit)
    except ArithmeticError:
        return None
