"""A shared rate limiter for StartJobRun, whose quota is a burst of 25 and then one call a second."""

import math
from datetime import datetime
from typing import Any

from pynamodb.attributes import NumberAttribute, UnicodeAttribute
from pynamodb.exceptions import PynamoDBException
from pynamodb.models import Model

from rightsizer.aws.store.table import FORMAT_VERSION, Item, lost_race

# Under the quota's 25, which other callers in the account share.
_BURST = 20


class _Pace(Model):
    """A bare counter, unlike other records: a thousand executions may add to it in the same second."""

    Meta: Any = Item.Meta
    pk = UnicodeAttribute(hash_key=True)
    sk = UnicodeAttribute(range_key=True)
    format_version = NumberAttribute()
    last_turn = NumberAttribute()


def seconds_until_turn(now: datetime) -> int:
    pace = _Pace("pace", "start-job-run")
    idle_since = math.floor(now.timestamp()) - _BURST
    ours = _Pace.format_version == FORMAT_VERSION
    try:
        pace.update(
            [_Pace.last_turn.set(idle_since + 1), _Pace.format_version.set(FORMAT_VERSION)],
            condition=_Pace.pk.does_not_exist() | (ours & (_Pace.last_turn <= idle_since)),
        )
    except PynamoDBException as error:
        if not lost_race(error):
            raise
        pace.update([_Pace.last_turn.add(1)], condition=ours)
    return max(0, math.ceil(pace.last_turn - now.timestamp()))
