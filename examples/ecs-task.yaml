AWSTemplateFormatVersion: "2010-09-09"
Description: A migration before a native Fargate service, and a smoke test after it, as Custom::EcsTask.

Metadata:
  Needs: >-
    The cfn-settle stack with EcsTaskDefinitionArns set to
    arn:aws:ecs:*:*:task-definition/settle-example-*. The tasks have no role, so it passes none.
    If you give them one, list it in that stack's EcsRoleArns.

Parameters:
  VpcId:
    Type: AWS::EC2::VPC::Id
  SubnetIds:
    Type: List<AWS::EC2::Subnet::Id>
    Description: Public subnets, such as the default VPC's.
  Image:
    Type: String
    Default: nginx:stable-alpine
    Description: An image that answers HTTP on port 80, and has sh and wget.

Resources:
  Migrate:
    Type: Custom::EcsTask
    Properties:
      ServiceToken: !ImportValue cfn-settle-EcsTask
      Cluster: !Ref Cluster
      TaskDefinition: !Ref TaskDefinition # A new image is a new revision, which runs it again.
      Command: [sh, -c, echo Your migration goes here]
      LaunchType: FARGATE
      NetworkConfiguration:
        AwsvpcConfiguration:
          AssignPublicIp: ENABLED # to pull the image without a NAT gateway
          SecurityGroups: [!Ref SecurityGroup]
          Subnets: !Ref SubnetIds

  Service:
    Type: AWS::ECS::Service
    DependsOn: Migrate # A migration that fails stops the release here.
    Properties:
      Cluster: !Ref Cluster
      TaskDefinition: !Ref TaskDefinition
      DesiredCount: 1
      LaunchType: FARGATE
      ServiceRegistries:
        - RegistryArn: !GetAtt Discovery.Arn
      NetworkConfiguration:
        AwsvpcConfiguration:
          AssignPublicIp: ENABLED
          SecurityGroups: [!Ref SecurityGroup]
          Subnets: !Ref SubnetIds

  SmokeTest:
    Type: Custom::EcsTask
    DependsOn: [Service, IngressFromItself] # A test that fails rolls the service back.
    Properties:
      ServiceToken: !ImportValue cfn-settle-EcsTask
      ServiceTimeout: 600
      OnTimeout: Stop
      Cluster: !Ref Cluster
      TaskDefinition: !Ref TaskDefinition
      Command: [sh, -c, wget -q -T 30 -O /dev/null "$URL"]
      Environment:
        - {Name: URL, Value: !Sub "http://web.${AWS::StackName}.internal/"}
      LaunchType: FARGATE
      NetworkConfiguration:
        AwsvpcConfiguration:
          AssignPublicIp: ENABLED
          SecurityGroups: [!Ref SecurityGroup]
          Subnets: !Ref SubnetIds

  Cluster:
    Type: AWS::ECS::Cluster

  TaskDefinition:
    Type: AWS::ECS::TaskDefinition
    Properties:
      Family: !Sub settle-example-${AWS::StackName}
      RequiresCompatibilities: [FARGATE]
      NetworkMode: awsvpc
      Cpu: "256"
      Memory: "512"
      ContainerDefinitions:
        - {Name: web, Image: !Ref Image, PortMappings: [{ContainerPort: 80}]}

  Namespace:
    Type: AWS::ServiceDiscovery::PrivateDnsNamespace
    Properties:
      Name: !Sub ${AWS::StackName}.internal
      Vpc: !Ref VpcId

  Discovery:
    Type: AWS::ServiceDiscovery::Service
    Properties:
      Name: web
      NamespaceId: !Ref Namespace
      DnsConfig:
        DnsRecords: [{Type: A, TTL: 10}]

  SecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: The service and its one-off tasks
      VpcId: !Ref VpcId

  IngressFromItself:
    Type: AWS::EC2::SecurityGroupIngress
    Properties:
      GroupId: !Ref SecurityGroup
      SourceSecurityGroupId: !Ref SecurityGroup
      IpProtocol: tcp
      FromPort: 80
      ToPort: 80
