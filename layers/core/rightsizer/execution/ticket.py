"""What passes between states. It names records, and never holds a request."""

import hashlib
from datetime import datetime
from typing import Literal

from msgspec import Struct

from rightsizer.aws import deployment
from rightsizer.aws.emr.runs import JobRun, ended_at, ending_in_own_words, never_started
from rightsizer.aws.store.attempts import TOKEN_PREFIX, Attempt, Plan
from rightsizer.aws.store.claims import Claim
from rightsizer.spark.job_request import JobRequest


class JobFailed(Exception):
    """Ends the execution. The state machine never retries it."""


class Ending(Struct, frozen=True, kw_only=True):
    state: Literal["COMPLETED", "FAILED", "CANCELLED", "REJECTED"]
    at: datetime
    run_id: str | None = None
    details: str = ""
    never_started: bool = False


def ending_of(run: JobRun) -> Ending:
    return Ending(
        state=run["state"],
        at=ended_at(run),
        run_id=run["id"],
        details=ending_in_own_words(run),
        never_started=never_started(run),
    )


class Ticket(Struct, frozen=True, kw_only=True):
    job: str
    trigger: str
    next: Literal["claim", "plan", "succeed"] = "plan"
    wait_s: int = 0
    attempt: int = 1
    reruns: int = 0
    """After memory failures."""
    as_written: bool = False
    """The changed request would not start."""
    duplicate_of: str | None = None
    ending: Ending | None = None

    @property
    def token(self) -> str:
        """The same whatever is retried, and different for every attempt and every stack."""
        identity = "\n".join([deployment.current().table, self.job, self.trigger, str(self.attempt)])
        return TOKEN_PREFIX + hashlib.sha256(identity.encode()).hexdigest()[:40]

    def new_attempt(self, claim: Claim, request: JobRequest, plan: Plan, now: datetime) -> Attempt:
        return Attempt(
            token=self.token,
            job=self.job,
            trigger=self.trigger,
            number=self.attempt,
            execution=claim.execution,
            created_at=now,
            cluster=request["virtualClusterId"],
            request_uri=claim.request_uri,
            plan=plan,
        )
