"""A run's name less its dates and ids, so that a recurring job's runs share one history."""

import re

DEFAULT_NAMES = {"spark shell", "pysparkshell", "pyspark-shell", "databricks shell", "zeppelin", "unnamed"}
"""Runs that share one of these may be unrelated."""
_YEAR = r"(?:19[7-9]\d|20\d\d)"
_MONTH = r"(?:0[1-9]|1[0-2])"
_DAY = r"(?:0[1-9]|[12]\d|3[01])"
_SHORT_MONTH = r"(?:0?[1-9]|1[0-2])"
_SHORT_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_MONTH_NAME = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_WEEKDAY = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,?\ )?"
_HOUR = r"(?:[01]\d|2[0-3])"
_SIXTY = r"[0-5]\d"
_ZONE = r"(?:z|[ _-]?utc|\+\d\d(?:[:_-]?\d\d)?|-\d\d:\d\d|[_-]00[_-]?00|0000)"
_CLOCK = rf"(?:{_HOUR}[:._h-]?|\d:){_SIXTY}(?:[:._-]?{_SIXTY}(?:[.,]\d{{1,9}}|[_-]?\d{{6}}|\d{{3}})?)?"
# Two bare digits after a date may be a shard, so an hour alone counts only where it is marked as one.
_TIME = rf"(?:(?:[t _:/.-]{{0,2}}{_CLOCK}(?:\ ?[ap]m)?|(?:t|[ _/-](?:hour|hr|hh)[=_-]?){_HOUR}){_ZONE}?)?"
_LABEL = r"(?:(?:ds|dt|ts|(?:run_|execution_|logical_)?date|day)=)?"
_RUN_TYPE = r"(?:(?:scheduled|manual|backfill|(?:dataset|asset)[_-]triggered)(?:__|--))"
_HEX = r"[0-9a-f]"

_VOLATILE = [
    # Airflow's run ids. Version 3 ends some with eight random characters.
    rf"{_RUN_TYPE}{_YEAR}-?{_MONTH}-?{_DAY}{_TIME}(?:(?<=:00)_[a-z0-9]{{8}})?",
    rf"{_HEX}{{8}}(?:[_-]{_HEX}{{4}}){{3}}[_-]{_HEX}{{12}}",
    r"application_\d{13}_\d+|app-\d{14}-\d{4}|(?:jr_|spark-)[0-9a-f]{32,64}|0000000[0-9a-v]{12}",
    r"(?:(?:run|execution|exec|batch|request)[ _-]?id[ =:_#-]{1,2}(?=[a-z]{0,40}\d)[a-z0-9]+)",
    r"(?:run|attempt|try|retry)[ =:_#-]{0,2}\d+(?![/.:-]\d|_\d\d)",
    rf"year={_YEAR}[/_ -]month={_SHORT_MONTH}(?:[/_ -]day={_SHORT_DAY})?{_TIME}",
    rf"{_LABEL}{_YEAR}(?P<a>[/._-]){_SHORT_MONTH}(?P=a){_SHORT_DAY}{_TIME}",
    rf"{_LABEL}{_YEAR}{_MONTH}{_DAY}(?:{_HOUR}(?!\d)|{_TIME})",
    rf"{_WEEKDAY}{_MONTH_NAME}\ {{1,2}}{_SHORT_DAY}\ {_CLOCK}(?:\ [a-z]{{3,4}})?\ {_YEAR}",
    rf"{_WEEKDAY}{_MONTH_NAME}[ ._-]?{_SHORT_DAY}(?:st|nd|rd|th)?,?[ ._-]{_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_SHORT_DAY}(?:st|nd|rd|th)?(?P<b>[ ._-]?){_MONTH_NAME}(?P=b){_YEAR}{_TIME}",
    rf"{_YEAR}[ ._-]?{_MONTH_NAME}(?:[ ._-]?{_DAY})?{_TIME}|{_MONTH_NAME}[ ._-]?{_YEAR}",
    rf"{_SHORT_DAY}(?P<c>[/.]){_SHORT_DAY}(?P=c){_YEAR}{_TIME}",
    rf"{_DAY}(?P<d>[_-]){_DAY}(?P=d){_YEAR}(?![_-]{_MONTH}[_-]{_DAY}(?![_-]?\d)){_TIME}",
    rf"(?:{_DAY}{_MONTH}|{_MONTH}{_DAY})20[1-3]\d{_TIME}",
    rf"20[1-3]\d(?:[/._-]?{_MONTH}|[_-]?w[0-5]\d|[_-]?q[1-4])",
    r"(?:1[4-9]|2[01])\d{8}(?:\.\d{1,9}|\d{3}|\d{6}|\d{9})?",
    # Hashes, and ULIDs. A letter must follow a digit, which spares words and numbers such as `c0000123`.
    rf"(?={_HEX}{{0,63}}\d[a-f]){_HEX}{{8,64}}|(?=\d{{0,63}}[a-f]){_HEX}{{16,64}}",
    r"01[0-9a-hjkmnp-tv-z]{24}",
]
_SEPARATORS = " _-./:#@|,="
# Compiling this takes a fifth of a small command's time, so it is left to the first name that needs it.
_TOKEN = (
    rf"(?:(?<![a-z0-9])|(?<=[a-z]{{2}})(?={_YEAR}-?{_MONTH}-?{_DAY}))(?:{'|'.join(_VOLATILE)})(?![a-z0-9])"
)
_MAY_HOLD_TOKEN = re.compile(r"\d{4}|[\da-f]{8}|(run|attempt|try|id).{0,50}\d|01\w{24}", re.IGNORECASE)
"""Every pattern in `_VOLATILE` contains one of these."""
# After these words a number says which data the job is for, even if it could be read as a date.
_NAMES_DATA = re.compile(
    r"(?<![a-z])(shard|tenant|customer|client|account|store|merchant|org|site|part|bucket|table|model)"
    r"([ _-]?id)?[ =:_#-]{0,2}$",
    re.IGNORECASE,
)
_DATE = re.compile(rf"{_YEAR}{_MONTH}{_DAY}(\d\d){{0,3}}")
_GAP = "\0"
_LONGEST_NAME = 1000


def job_key(name: str) -> str:
    """Other numbers stay, since merging two jobs is worse than splitting one."""
    name = name.strip()[:_LONGEST_NAME]
    marked = re.sub(_TOKEN, _mark, name, flags=re.IGNORECASE) if _MAY_HOLD_TOKEN.search(name) else name
    marked = re.sub(rf"[(\[{{][{_GAP} ,_-]*{_GAP}[)\]}}]", _GAP, marked)
    first, *others = marked.split(_GAP)
    key = first
    for text in others:
        key = key.rstrip(_SEPARATORS) + text if key else text.lstrip(_SEPARATORS)
    return (key.rstrip(_SEPARATORS) if others else key) or name


def _mark(token: re.Match[str]) -> str:
    ambiguous = token[0].isdigit() and not _DATE.fullmatch(token[0])
    return token[0] if ambiguous and _NAMES_DATA.search(token.string, 0, token.start()) else _GAP
