from cfn_settle.ecs_service.deployments import recent

deployments = recent
