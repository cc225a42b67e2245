"""The mistakes that the rules report: one module for each subject."""

from typing import NamedTuple

from cfn_settle.core.schema import Path


class Finding(NamedTuple):
    path: Path
    message: str
    # The name of the property, if the finding is that the map at `path` lacks it.
    missing: str = ""
