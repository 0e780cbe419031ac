"""How the drill itself fails."""


class DrillError(Exception):
    """The drill could not do its job, so the run proves nothing about Onceward."""
