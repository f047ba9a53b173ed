"""The error that users see."""


class RoadsightError(Exception):
    """A fault that the user can mend. The message is one line: the cause, then the fix."""
