from cfn_settle_tools.local_aws.ecs import Fate, TaskDefinition, Timing

__all__ = ["Fate", "TaskDefinition", "Timing"]
