"""The fleet, statement and job pages as one HTML file that needs nothing else."""

import base64
import gzip
import hashlib
import json
from typing import Any

from rightsizer import clock
from rightsizer_tools.console.fleet import FleetJob
from rightsizer_tools.console.pages import PLOTLY, STATIC, render, security_policy
from rightsizer_tools.statement.projection import Projection
from rightsizer_tools.statement.totals import Statement

_PLAIN_PAGES = 5
"""The dearest jobs' pages aren't packed, so that they show in a mail preview that runs no scripts."""


def report_html(
    title: str,
    jobs: list[FleetJob],
    job_pages: list[dict[str, Any]],
    statements: list[Statement],
    projection: Projection | None,
) -> str:
    plotly = PLOTLY.read_text("utf-8")
    scripts = [(STATIC / name).read_text("utf-8") for name in ("console.js", "report.js")]
    style = (STATIC / "console.css").read_text("utf-8")
    ids = {job.name: f"job-{number}" for number, job in enumerate(jobs, 1)}
    shared = {"live": False, "job_url": lambda name: f"#{ids[name]}"}
    dearest_first = sorted(job_pages, key=lambda page: -page["job"].totals.cost)
    pages = {ids[page["job"].name]: render("job", page=page, **shared) for page in dearest_first}
    plain = {id: pages.pop(id) for id in list(pages)[:_PLAIN_PAGES]}
    return render(
        "report",
        source=title,
        written_at=clock.now(),
        jobs=jobs,
        job_pages=dict.fromkeys(ids.values(), "") | plain,
        statements=statements,
        projection=projection,
        packed={"plotly": _packed(plotly), "pages": _packed(json.dumps(pages, ensure_ascii=False))},
        scripts=scripts,
        style=style,
        policy=security_policy(" ".join(map(_digest, [plotly, *scripts])), _digest(style))
        + "; form-action 'none'",
        **shared,
    )


def _packed(text: str) -> str:
    return base64.b64encode(gzip.compress(text.encode(), mtime=0)).decode()


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
