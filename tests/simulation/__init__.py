"""Runs the real handlers in process against the local AWS, on a virtual clock."""

from tests.simulation.cloud import Cloud

__all__ = ["Cloud"]
