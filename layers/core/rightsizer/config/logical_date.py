"""`{{ date }}` in a job's request and input prefixes."""

import json
import re
from datetime import UTC, datetime, timedelta
from typing import Any

from rightsizer.errors import BadInput

_PLACEHOLDER = re.compile(r"\{\{\s*(.*?)\s*\}\}")
_DATE = re.compile(r"date\s*(?:([+-])\s*(\d{1,5})([dh]))?\s*(?::\s*(.+))?")
# Spark fills these in itself, in Java options.
_SPARKS_OWN = {"APP_ID", "EXECUTOR_ID"}


def render(template: Any, date: datetime) -> Any:
    """Fills the placeholders in every string of a JSON value."""
    if isinstance(template, dict):
        return {key: render(value, date) for key, value in template.items()}
    if isinstance(template, list):
        return [render(value, date) for value in template]
    if isinstance(template, str):
        return _PLACEHOLDER.sub(lambda found: _fill(found, date), template)
    return template


def _fill(placeholder: re.Match[str], date: datetime) -> str:
    if placeholder[1] in _SPARKS_OWN:
        return placeholder[0]
    parts = _DATE.fullmatch(placeholder[1])
    if not parts or "%" not in (parts[4] or "%"):
        raise BadInput(
            f"{placeholder[0]} is not a placeholder. "
            "Use {{ date }}, {{ date-1d }} or {{ date-2h:%Y/%m/%d/%H }}"
        )
    sign, amount, unit, layout = parts.groups()
    if unit == "d":
        date += timedelta(days=int(sign + amount))
    elif unit:  # hours that have passed, which the wall clock skips or repeats twice a year
        date = (date.astimezone(UTC) + timedelta(hours=int(sign + amount))).astimezone(date.tzinfo)
    return date.strftime(layout or "%Y-%m-%d")


def with_dates_unfilled(request: dict[str, Any]) -> dict[str, Any]:
    """Each placeholder becomes `{{date}}`, without the spaces that would split the word that it is in."""
    unfilled: dict[str, Any] = json.loads(re.sub(r'\{\{[^{}"]*\}\}', "{{date}}", json.dumps(request)))
    return unfilled
