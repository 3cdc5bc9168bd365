"""The pod templates that the stack is allowed to read. It may read nothing else of a job's code."""

from collections.abc import Iterable
from itertools import groupby, takewhile

from pydantic import TypeAdapter, ValidationError

from rightsizer.config.model import MOST_POD_TEMPLATES, Config, TemplateFile
from rightsizer.spark.job_request import properties_of
from rightsizer.spark.pod_template import template_uris

_FILE = TypeAdapter(TemplateFile)


def readable_pod_templates(config: Config) -> list[str]:
    named = (
        uri.replace("{{date}}", "*")
        for request in config.requests().values()
        for uri in template_uris(properties_of(request)).values()
    )
    return sorted({*config.pod_templates, *few_patterns(named)})


def few_patterns(uris: Iterable[str]) -> list[str]:
    """The files themselves, if they fit in a policy. Otherwise one pattern for each file name in a bucket.

    What still doesn't fit stays unread, and `doctor` names it.
    """
    files = sorted({uri for uri in uris if _is_file(uri)}, key=_bucket_and_name)
    if len(files) > MOST_POD_TEMPLATES:
        files = [_pattern(list(alike)) for _, alike in groupby(files, _bucket_and_name)]
    return sorted(files)[:MOST_POD_TEMPLATES]


def _is_file(uri: str) -> bool:
    try:
        return bool(_FILE.validate_python(uri))
    except ValidationError:
        return False


def _bucket_and_name(uri: str) -> tuple[list[str], str]:
    parts = uri.split("/")
    return parts[:3], parts[-1] if len(parts) > 4 else uri


def _pattern(alike: list[str]) -> str:
    """The folders that they share, then any text, then their name."""
    levels = zip(*(uri.split("/")[:-1] for uri in alike), strict=False)
    shared = [level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels)]
    return alike[0] if len(alike) == 1 else "/".join([*shared, "*", alike[0].rpartition("/")[2]])
