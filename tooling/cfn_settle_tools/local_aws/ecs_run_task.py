from cfn_settle_tools.local_aws.ecs import Script

__all__ = ["Script"]
