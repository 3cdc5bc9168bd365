"""A request with its templates read. It can hold secrets, so it is never stored."""

from dataclasses import dataclass, field

from rightsizer.spark.job_request import JobRequest, classification
from rightsizer.spark.job_template import JobTemplate
from rightsizer.spark.pod_template import PodTemplate, Role


@dataclass(frozen=True, kw_only=True, repr=False)
class Parsed:
    written: JobRequest
    request: JobRequest
    """As it runs, with any job template filled in."""
    properties: dict[str, str]
    """Every Spark property that it sets, after precedence."""
    pod_templates: dict[Role, PodTemplate] = field(default_factory=dict)
    unread_templates: dict[str, str] = field(default_factory=dict)
    """Why, by each one's address."""
    job_template: JobTemplate | None = None
    hidden_by: str | None = None
    """What holds settings that can't be seen. Such a request is never changed."""

    @property
    def hadoop_settings(self) -> dict[str, str]:
        prefix = "spark.hadoop."
        own = {
            key.removeprefix(prefix): value
            for key, value in self.properties.items()
            if key.startswith(prefix)
        }
        return classification(self.request, "core-site") | classification(self.request, "emrfs-site") | own
