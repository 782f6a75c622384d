"""The one failure that the commands report without a traceback."""


class LabError(Exception):
    """A scenario, a program or a server did not do what was asked of it."""
