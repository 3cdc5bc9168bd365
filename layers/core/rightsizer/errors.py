"""Errors whose message is written for the user."""


class BadInput(ValueError):
    """The user gave something that can't be used. The message names the cause and the fix."""


class WorkFailed(RuntimeError):
    """The input was fine, but the work could not be done."""
