"""Cuts the bulk out of Spark's longest lines before they are decoded.

Searching for a byte is many times faster than parsing up to it. A quote inside a JSON string is escaped, so
a pattern with a bare quote can only match a key. A line that isn't laid out as Spark does comes back whole.
"""

_TIMES = b'","Submission Time":'


def task_end(line: bytes) -> bytes:
    """Without accumulables, which repeat the metrics and can be nine tenths of the line.

    Right only for a task that succeeded: a failure's text may hold brackets. The caller checks.
    """
    head, _, rest = line.partition(b"[")
    tail = rest.partition(b"]")[2]
    return b"".join((head, b"[]", tail)) if tail[:8] == b'},"Task ' else line


def stage_completed(line: bytes) -> bytes:
    """Without what its submission already told: RDDs, parents and the stack trace."""
    start, end = line.find(b',"RDD Info":['), line.rfind(_TIMES)
    return line[:start] + line[end + 1 :] if 0 < start < end else line


def job_start(line: bytes) -> bytes:
    """Without the description of each stage. Those that run are described again."""
    start, end = line.find(b',"Stage Infos":['), line.rfind(b'],"Stage IDs":[')
    return line[:start] + line[end + 1 :] if 0 < start < end else line


def plan_text(line: bytes) -> bytes:
    """Without the plan as a tree."""
    text, tree = line.find(b',"physicalPlanDescription":'), line.find(b',"sparkPlanInfo":')
    return line[:tree] + b"}" if 0 < text < tree and b'"executionId":' in line[:200] else line


def plan(line: bytes) -> bytes:
    """Without the plan as text."""
    start = line.find(b',"sparkPlanInfo":')
    return b"{" + line[start + 1 :] if start > 0 else line
