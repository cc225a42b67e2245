"""Shortens an artifact's cold start by trimming its libraries. Part of the build, not shipped."""

MARK = "# Changed by cfn-settle's build."


class MisfitError(Exception):
    """A library is not as an edit expects it."""
