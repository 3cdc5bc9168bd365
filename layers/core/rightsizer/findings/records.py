"""What is shown and stored of a run's waste."""

from msgspec import Struct


class Finding(Struct, frozen=True, kw_only=True):
    kind: str
    share: float
    """The share of the run's cost that fixing it would save."""
    where: str
    evidence: str
    fix: str
    key: str
    """The same for the same waste in another run, though stage ids and line numbers have moved."""


class Findings(Struct, frozen=True):
    found: list[Finding] = []
    """Largest first."""
    unchecked: dict[str, str] = {}
    """The kinds of waste that could not be checked, each with the data that the log lacks."""

    def not_checked(self) -> list[str]:
        return [
            f"Not checked for {', '.join(kind for kind, its in self.unchecked.items() if its == missing)}: "
            f"the log lacks {missing}."
            for missing in dict.fromkeys(self.unchecked.values())
        ]
