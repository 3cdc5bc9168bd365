"""Cuts the bulk out of Spark's longest lines before they are decoded.

Searching for a byte is many times faster than parsing up to it. A quote inside a JSON string is escaped, so
a pattern with a bare quote can only match a key. A line that isn't laid out as Spark does comes back whole.
"""

import re

_UNSAMPLED = b'},"Task Executor Metrics":{"JVMHeapMemory":0,'
_UNSAMPLED_LENGTH = len(_UNSAMPLED)
_TIMES = b'","Submission Time":'
_RDDS = b',"RDD Info":['
_RDDS_END = b'}],"Parent IDs":'
_RDD = b'{"RDD ID":'
_STAGE = b'{"Stage ID":'
_LISTED = re.compile(rb'(\{"Stage ID":\d+),[^\[]*"RDD Info":\[(\{"RDD ID":\d+),')


def task_end(line: bytes) -> bytes:
    """Without accumulables, which repeat the metrics, or memory peaks that were never sampled.

    Right only for a task that succeeded: a failure's text may hold brackets. The caller checks.
    """
    head, _, rest = line.partition(b"[")
    tail = rest.partition(b"]")[2]
    if tail[:_UNSAMPLED_LENGTH] == _UNSAMPLED:
        return b"".join((head, b"[]}", tail[_UNSAMPLED_LENGTH:].partition(b"}")[2]))
    return b"".join((head, b"[]", tail)) if tail[:8] == b'},"Task ' else line


def stage_submitted(line: bytes) -> bytes:
    """Without the stack trace, and with only the RDDs that matter: its own, persisted ones, JDBC reads."""
    start, end = line.find(_RDDS) + len(_RDDS), line.rfind(_RDDS_END) + 1
    if not len(_RDDS) <= start < end:
        return line
    details, times = line.find(b',"Details":', end), line.rfind(_TIMES, end)
    tail = line[end:details] + line[times + 1 :] if 0 < details < times else line[end:]
    at = line.find(_RDD, start + 1, end)
    # One letter is found many times faster than a word, and this one is rare.
    if at < 0 or line.find(b"JDBCRDD", line.find(b"J", at, end), end) >= 0:
        return line[:end] + tail
    kept = [line[: at - 1]]
    while (at := line.find(b'"Use Memory":true', at, end)) >= 0:
        following = line.find(_RDD, at, end)
        kept.append(line[line.rfind(_RDD, start, at) - 1 : following - 1 if following > 0 else end])
        at = following if following > 0 else end
    return b"".join([*kept, tail])


def stage_completed(line: bytes) -> bytes:
    """Without what its submission already told: RDDs, parents and the stack trace."""
    start, times = line.find(_RDDS), line.rfind(_TIMES)
    return line[:start] + line[times + 1 :] if 0 < start < times else line


def job_start(line: bytes) -> bytes:
    """With only the id of each stage and of its own RDD."""
    start, end = line.find(b',"Stage Infos":['), line.rfind(b'],"Stage IDs":[')
    if not 0 < start < end:
        return line
    stages, at = [], start
    for _ in range(line.count(b",", end + 2, line.find(b"]", end + 1)) + 1):
        at = line.find(_STAGE, at + 1, end)
        if at < 0 or not (stage := _LISTED.match(line, at)):
            return line
        stages.append(b'%b,"RDD Info":[%b}]}' % stage.groups())
    return b'%b,"Stage Infos":[%b%b' % (line[:start], b",".join(stages), line[end:])
