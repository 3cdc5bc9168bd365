"""How large a log may be. Each limit lies well above real use."""

from collections.abc import Iterable, Iterator
from io import BytesIO

from rightsizer.errors import BadInput

LINE_BYTES = 128 * 2**20
EXPANDED_BYTES = 200 * 2**30
EXPANSION = 2000
"""Times the stored size. Real logs expand about 10 to 100 times."""
FREE_EXPANSION_BYTES = 256 * 2**20
"""Below this, any expansion is allowed."""
LINE_COST_BYTES = 256
UNREADABLE_LINES = 10_000
STAGES = 200_000
"""Also the most jobs and executors."""
OPEN_PLANS, OPEN_PLAN_BYTES = 1000, 64 * 2**20
"""Of queries that have not ended. Past either, the oldest is read as it stands."""
DOCUMENT_BYTES = 128 * 2**20


class ExpansionLimit:
    """What is left of the bytes that stored files may expand to."""

    def __init__(self, stored_bytes: int) -> None:
        # A pipe has no size.
        allowed = max(FREE_EXPANSION_BYTES, EXPANSION * stored_bytes) if stored_bytes else EXPANDED_BYTES
        self._left = min(EXPANDED_BYTES, allowed)

    def spend(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            self._charge(len(piece))
            yield piece

    def lines(self, pieces: Iterable[bytes]) -> Iterator[list[bytes]]:
        """Each line counts as extra bytes, so that a flood of tiny lines reaches the limit quickly."""
        for lines in whole_lines(pieces):
            self._charge(LINE_COST_BYTES * len(lines))
            yield lines

    def _charge(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise BadInput(
                f"it expands past the limit: {EXPANSION:,}× its size, or {EXPANDED_BYTES >> 30} GiB"
            )


def whole_lines(pieces: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Lines in batches, each with its line end."""
    unfinished = BytesIO()
    for piece in pieces:
        lines = BytesIO(piece).readlines()
        rest = b"" if piece.endswith(b"\n") or not lines else lines.pop()
        if lines and unfinished.tell():
            unfinished.write(lines[0])
            lines[0], unfinished = unfinished.getvalue(), BytesIO()
        unfinished.write(rest)
        if unfinished.tell() > LINE_BYTES:
            raise BadInput(f"a line is longer than the limit of {LINE_BYTES >> 20} MiB")
        yield lines
    if unfinished.tell():
        yield [unfinished.getvalue()]
