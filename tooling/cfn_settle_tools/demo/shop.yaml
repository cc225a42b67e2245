AWSTemplateFormatVersion: "2010-09-09"
Description: The stack of `cfn-settle demo`. See examples/ for templates to deploy on AWS.

Parameters:
  ServiceName: {Type: String, Default: web}
  Image: {Type: String, Default: "shop:1"}
  Migration: {Type: String, Default: echo Nothing to migrate}
  Registry: {Type: String, AllowedValues: [blue, green, namespace], Default: blue}
  InstanceId: {Type: AWS::EC2::Instance::Id}
  TargetGroupArn: {Type: String}
  ReceivedShareArn: {Type: String}
  OwnShareArn: {Type: String}
  QueryLogArn: {Type: String}

Conditions:
  Blue: !Equals [!Ref Registry, blue]
  Green: !Equals [!Ref Registry, green]

Resources:
  Cluster:
    Type: AWS::ECS::Cluster

  Task:
    Type: AWS::ECS::TaskDefinition
    Properties:
      Family: shop
      ContainerDefinitions:
        - Name: app
          Image: !Ref Image
          Memory: 512
          PortMappings: [{ContainerPort: 80}]
          LogConfiguration:
            LogDriver: awslogs
            Options: {awslogs-group: shop, awslogs-region: !Ref AWS::Region, awslogs-stream-prefix: ecs}

  Migrate:
    Type: Custom::EcsTask
    Properties:
      ServiceToken: !ImportValue cfn-settle-EcsTask
      Cluster: !Ref Cluster
      TaskDefinition: !Ref Task
      Command: [sh, -c, !Ref Migration]

  Namespace:
    Type: AWS::ServiceDiscovery::HttpNamespace
    Properties: {Name: shop}

  BlueRegistry:
    Type: AWS::ServiceDiscovery::Service
    Properties: {Name: blue, NamespaceId: !Ref Namespace}

  GreenRegistry:
    Type: AWS::ServiceDiscovery::Service
    Properties: {Name: green, NamespaceId: !Ref Namespace}

  Web:
    Type: Custom::EcsService
    DependsOn: Migrate
    Properties:
      ServiceToken: !ImportValue cfn-settle-EcsService
      ServiceName: !Ref ServiceName
      Cluster: !Ref Cluster
      TaskDefinition: !Ref Task
      DesiredCount: 2
      HealthCheckGracePeriodSeconds: 30
      LoadBalancers:
        - {TargetGroupArn: !Ref TargetGroupArn, ContainerName: app, ContainerPort: 80}
      ServiceRegistries:
        - ContainerName: app
          ContainerPort: 80
          RegistryArn: !If
            - Blue
            - !GetAtt BlueRegistry.Arn
            - !If [Green, !GetAtt GreenRegistry.Arn, !GetAtt Namespace.Arn]

  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: ec2.amazonaws.com}}

  Profile:
    Type: AWS::IAM::InstanceProfile
    Properties: {Roles: [!Ref Role]}

  WorkerProfile:
    Type: Custom::InstanceProfileAssociation
    Properties:
      ServiceToken: !ImportValue cfn-settle-InstanceProfileAssociation
      InstanceId: !Ref InstanceId
      InstanceProfile: !GetAtt Profile.Arn

  Membership:
    Type: Custom::RamShareAccepter
    Properties:
      ServiceToken: !ImportValue cfn-settle-RamShareAccepter
      ResourceShareArn: !Ref ReceivedShareArn

  SharedQueryLog:
    Type: Custom::RamResourceAssociation
    Properties:
      ServiceToken: !ImportValue cfn-settle-RamResourceAssociation
      ResourceShareArn: !Ref OwnShareArn
      ResourceArn: !Ref QueryLogArn

Outputs:
  ServiceArn: {Value: !Ref Web}
  ProfileArn: {Value: !GetAtt Profile.Arn}
  GreenRegistryArn: {Value: !GetAtt GreenRegistry.Arn}
