"""The former place of ecs_common.shapes, until its last users have moved."""

from cfn_settle.ecs_common.shapes import api_key, property_name

__all__ = ["api_key", "property_name"]
