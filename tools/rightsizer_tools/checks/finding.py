"""One check's result."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from botocore.exceptions import ClientError
from msgspec import Struct

from rightsizer.aws.clients import error_code

Status = Literal["ok", "warning", "failed", "unchecked"]


class CheckResult(Struct, frozen=True):
    check: str
    status: Status
    detail: str
    fix: str = ""


def verdict(check: str, holds: object, claim: str, fix: str) -> CheckResult:
    return CheckResult(check, "ok", claim) if holds else CheckResult(check, "failed", f"Not so: {claim}", fix)


def attempted(check: str, findings: Callable[[], Iterable[CheckResult]]) -> Iterator[CheckResult]:
    """One check that AWS refuses must not hide the others."""
    try:
        yield from findings()
    except ClientError as error:
        if error_code(error).startswith(("AccessDenied", "AuthorizationError")):
            yield CheckResult(check, "unchecked", f"You may not call {error.operation_name}.")
        else:
            yield CheckResult(check, "failed", str(error), "Check that it exists in this account and region.")


def some(names: Iterable[str]) -> str:
    listed = sorted(set(names))
    return ", ".join(listed[:10]) + (f" and {len(listed) - 10} more" if len(listed) > 10 else "")
