"""The statement as CSV."""

from typing import Any

from rightsizer_tools.csv_text import as_csv


def statement_csv(document: dict[str, Any]) -> bytes:
    """`document` is what `--json` prints. Each `level` of `job`, `team` and `total` covers every run once."""
    rows = [
        *({"level": "job", **line} for line in document["jobs"]),
        *({"level": "team", **line} for line in document["teams"]),
        {"level": "total", **document},
        {"level": "stack", "cost": document["stack_cost"]},
    ]
    # Every figure of the total is a column, in the order of the document.
    left_out = ("month", "complete", "repriced", "stack_cost", "saving_after_stack")
    figures = [key for key, value in document.items() if not isinstance(value, list | dict)]
    header = ["level", "team", "job", *(key for key in figures if key not in left_out)]
    return as_csv(["month", *header], ([document["month"], *map(row.get, header)] for row in rows))
