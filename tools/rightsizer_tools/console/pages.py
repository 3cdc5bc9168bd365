"""The templates, and the pages that the console and the report share."""

import re
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from werkzeug.exceptions import NotFound

from rightsizer.aws.store.jobs import StoredRun
from rightsizer.findings.kinds.table import KINDS
from rightsizer.spark.causes import CAUSES
from rightsizer.spark.dimensions import DIMENSIONS
from rightsizer.spark.size import describe
from rightsizer.spot.wording import advice_in_words
from rightsizer.triage.verdict import MEANINGS
from rightsizer_tools import wording
from rightsizer_tools.console.findings import fleet_findings, job_findings
from rightsizer_tools.console.fleet import FleetJob, Source
from rightsizer_tools.console.job_charts import history_charts, skyline
from rightsizer_tools.run_text import net_action, reasons_of, result_of
from rightsizer_tools.statement import text as statement_text

STATIC = Path(__file__).parent / "static"
PLOTLY = Path(str(files("plotly") / "package_data/plotly.min.js"))
_EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
"""The hash of an empty style. Plotly adds empty styles and fills them by script."""
_MAP_STYLE_IDS = re.findall(r'getElementById\("([0-9a-f]{64})"\)', PLOTLY.read_text("utf-8"))
"""Plotly adds styles for maps unless elements have these ids. The security policy would refuse them."""

_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
_templates.globals |= {
    "DIMENSIONS": DIMENSIONS,
    "CAUSES": CAUSES,
    "MEANINGS": MEANINGS,
    "STATEMENT": statement_text,
    "NONE": wording.NONE,
    "MAP_STYLE_IDS": _MAP_STYLE_IDS,
}
_templates.filters |= {
    "describe": describe,
    "net_action": net_action,
    "reasons": reasons_of,
    "on_spot": advice_in_words,
    "result": result_of,
    "fleet_findings": fleet_findings,
    "finding_title": lambda kind: KINDS[kind].title if kind in KINDS else kind,
    "counted": wording.count,
    **{name: getattr(wording, name) for name in ("dollars", "duration", "moment", "percent", "predicted")},
}


def render(template: str, **context: Any) -> str:
    return _templates.get_template(f"{template}.html").render(context)


def security_policy(scripts: str, styles: str) -> str:
    return (
        f"default-src 'none'; script-src {scripts}; style-src {styles} {_EMPTY_STYLE}; "
        f"style-src-attr 'unsafe-hashes' {_EMPTY_STYLE}; base-uri 'none'"
    )


def job_page(source: Source, job: FleetJob, runs: list[StoredRun], run_id: str = "") -> dict[str, Any]:
    """The verdict, findings and skyline are those of `run_id`, or else of the newest run that has them."""
    chosen = _run_named(run_id, source, job, runs) if run_id else None
    judged = chosen or job.latest
    shown = next((each for each in ([chosen] if chosen else runs[::-1]) if each.has_profile), None)
    profile = source.profile(shown) if shown else None
    return {
        "job": job,
        "runs": runs,
        "charts": history_charts([each.run for each in runs]) if runs else [],
        "explanation": source.explanation(judged) if judged else None,
        "shown": shown,
        "findings": job_findings(job, profile),
        "skyline": skyline(profile, shown.run) if profile and shown else None,
    }


def _run_named(run_id: str, source: Source, job: FleetJob, listed: list[StoredRun]) -> StoredRun:
    def among(runs: list[StoredRun]) -> StoredRun | None:
        return next((each for each in runs if each.run.id == run_id), None)

    # A link may be to a run that is older than those that the page lists.
    if stored := among(listed) or among(source.runs(job.name)):
        return stored
    raise NotFound(f"{job.name} has no recorded run {run_id}.")
