"""From rightsizer.yaml to a configuration that is known to deploy and run."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import combinations
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError

from rightsizer.config.files import layer_of, read_layers
from rightsizer.config.layering import NULL, layered
from rightsizer.config.logical_date import render
from rightsizer.config.mistakes import did_you_mean, mistakes_in
from rightsizer.config.model import Config, JobSettings
from rightsizer.config.overlays import idle_removals, laid_over
from rightsizer.config.patterns import (
    MAX_PATTERNS,
    Pattern,
    broadest_first,
    is_pattern,
    matching,
    may_overlap,
)
from rightsizer.config.request_checks import request_mistakes
from rightsizer.config.yaml_text import MAX_DEPTH
from rightsizer.errors import BadInput
from rightsizer.settings import Settings
from rightsizer.sizing.policy import Policy

MAX_JOBS = 3000
_ANY_DATE = datetime(2030, 12, 28, tzinfo=UTC)
_LIMITING = {"pins", "bounds", "largest_pod"}
Model = TypeVar("Model", bound=Settings)


class _Shared(Settings):
    """What jobs inherit. It is checked first, so that a mistake in it is not reported for each of them."""

    defaults: Policy = Policy()
    jobs: dict[Pattern, JobSettings] = {}


def load_config(path: Path | str = "rightsizer.yaml") -> Config:
    return _config_of(*read_layers(Path(path)))


def parse_config(document: Any, source: str = "The configuration", folder: Path = Path()) -> Config:
    return _config_of([layer_of(document, source, folder)], source)


def _config_of(layers: list[dict[str, Any]], source: str) -> Config:
    try:
        document = layered(layers[0])
        for upper in layers[1:]:
            _refuse(list(idle_removals(document, upper)), source)
            document = laid_over(document, upper)
        config = _validated(Config, _expanded(document, source), source)
        mistakes = [
            f"jobs.{name}.{text}" for name, job in config.jobs.items() for text in _job_mistakes(job, config)
        ]
    except RecursionError:
        raise BadInput(
            f"{source} names a request that is nested more than {MAX_DEPTH} levels deep."
        ) from None
    _refuse([*mistakes, *_flow_mistakes(config)], source)
    try:
        config.as_json()
    except PydanticSerializationError:
        _refuse(["an escape such as \\ud83d is half a character; write the character itself"], source)
    return config


def _expanded(document: dict[str, Any], source: str) -> dict[str, Any]:
    """With each named job's keys in full, and the patterns apart."""
    if "patterns" in document:
        _refuse(["patterns: write patterns under `jobs:`, among the names"], source)
    if "off_by_name" in document:
        _refuse(["off_by_name: write `policy: {mode: off}` under the job's name"], source)
    if "extends" in document:
        _refuse(["extends: only a file can extend another"], source)
    if not isinstance(entries := document.get("jobs"), dict):
        return document
    patterns = {key: job for key, job in entries.items() if is_pattern(key)}
    named = {key: job for key, job in entries.items() if key not in patterns}
    if len(named) > MAX_JOBS:
        raise BadInput(
            f"{source}: jobs: one stack holds {MAX_JOBS:,}. Split them over stacks with other names."
        )
    if len(patterns) > MAX_PATTERNS:
        raise BadInput(f"{source}: jobs: one stack holds {MAX_PATTERNS} patterns. Use fewer, broader ones.")
    defaults = {"policy": document.get("defaults", {})}
    if patterns:
        alone = {key: layered(defaults, job) for key, job in patterns.items()}
        _validated(_Shared, {"defaults": defaults["policy"], "jobs": alone}, source)
        _refuse(list(_pattern_mistakes(patterns, defaults)), source)
    # A pattern only completes a request. It gives none to a job that others start.
    policies = {key: layered(job, {"request": NULL}) for key, job in patterns.items()}

    def in_full(name: Any, job: Any) -> Any:
        under = patterns if isinstance(job, dict) and "request" in job else policies
        return layered(defaults, *(under[key] for key in matching(patterns, str(name))), job)

    jobs = {name: in_full(name, job) for name, job in named.items()}
    derived = {
        "patterns": policies,
        "off_by_name": [str(name) for name, job in named.items() if _says_off(job)],
    }
    return document | {"jobs": jobs} | {key: value for key, value in derived.items() if value}


def _says_off(job: Any) -> bool:
    policy = job.get("policy") if isinstance(job, dict) else None
    return isinstance(policy, dict) and str(policy.get("mode")).strip().lower() in ("off", "false")


def _validated(model: type[Model], document: dict[str, Any], source: str) -> Model:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        mistakes = list(mistakes_in(error, model))
    # Every job inherits a mistake in the defaults. Say it once.
    inherited = tuple(
        ".policy" + text.removeprefix("defaults") for text in mistakes if text.startswith("defaults")
    )
    raise _needs_fixing([text for text in mistakes if not text.endswith(inherited)], source)


def _refuse(mistakes: list[str], source: str) -> None:
    if mistakes:
        raise _needs_fixing(mistakes, source)


def _needs_fixing(mistakes: list[str], source: str) -> BadInput:
    return BadInput("\n  ".join([f"{source} needs fixing:", *mistakes]))


def _pattern_mistakes(patterns: dict[str, Any], defaults: dict[str, Any]) -> Iterator[str]:
    for key, job in patterns.items():
        if "schedule" in job or "jobDriver" in job.get("request", {}):
            yield f"jobs.{key}: a pattern starts no job; put the schedule and jobDriver under a job's name"
        try:
            render(job.get("inputs", []), _ANY_DATE)
        except BadInput as error:
            yield f"jobs.{key}.inputs: {error}"
    limiting = [key for key in broadest_first(patterns) if _LIMITING & patterns[key].get("policy", {}).keys()]
    for broad, narrow in (pair for pair in combinations(limiting, 2) if may_overlap(*pair)):
        try:
            JobSettings.model_validate(layered(defaults, patterns[broad], patterns[narrow]))
        except ValidationError as error:
            yield f"jobs.{narrow}.{next(mistakes_in(error, JobSettings))}, for a job that matches {broad} too"
            return


def _job_mistakes(job: JobSettings, config: Config) -> Iterator[str]:
    if job.schedule and not job.request:
        yield "request: a scheduled job needs one; add it, or remove the schedule"
    for key, template in (("inputs", job.inputs), ("request", job.request)):
        try:
            rendered = render(template, _ANY_DATE)
        except BadInput as error:
            yield f"{key}: {error}"
            continue
        if isinstance(rendered, dict):
            yield from request_mistakes(rendered, config.virtual_clusters, config.execution_roles)


def _flow_mistakes(config: Config) -> Iterator[str]:
    owners: dict[object, str] = {}
    for flow_name, flow in config.flows.items():
        for layer_name, layer in flow.layers.items():
            key = f"flows.{flow_name}.layers.{layer_name}"
            if (owner := owners.setdefault(layer.identity, key)) != key:
                yield f"{key}: {owner} controls this resource already; keep one of them"
            if layer.service == "spark" and layer.resource not in config.jobs:
                yield f"{key}: no such job is listed; {did_you_mean(layer.resource, config.jobs)}"
