"""A calendar month in UTC, written as 2027-03."""

import calendar
import re
from datetime import UTC, datetime, timedelta

from rightsizer.errors import BadInput


def parse_month(text: str) -> str:
    match = re.fullmatch(r"(19[7-9]\d|2\d{3})[-/.](0?[1-9]|1[0-2])", text.strip(), re.ASCII)
    if not match:
        raise BadInput(f"{text[:40]!r} is not a month. Write it as YYYY-MM, such as 2027-03.")
    return f"{match[1]}-{int(match[2]):02}"


def months_later(month: str, months: int) -> str:
    year, index = divmod(int(month[:4]) * 12 + int(month[5:]) - 1 + months, 12)
    return f"{year}-{index + 1:02}"


def share_gone(month: str, now: datetime) -> float:
    start = datetime.strptime(month, "%Y-%m").replace(tzinfo=UTC)
    length = timedelta(days=calendar.monthrange(start.year, start.month)[1])
    return min(1, max(0, (now - start) / length))
