"""The one error that this package raises."""


class RigError(Exception):
    """A program is missing or has failed, or a wait has timed out."""
