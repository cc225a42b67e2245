AWSTemplateFormatVersion: "2010-09-09"
Description: Uses every type. Edition changes each in place; the other parameters replace them.

Parameters:
  Pack: {Type: String}
  Edition: {Type: String, AllowedValues: [first, second], Default: first}
  Subnet: {Type: AWS::EC2::Subnet::Id}
  Cluster: {Type: String}
  Instance: {Type: String}
  Share: {Type: String}
  QueryLog: {Type: String}
  Offer: {Type: String, Default: "", Description: Blank leaves out both RAM types.}

Conditions:
  First: !Equals [!Ref Edition, first]
  WithRam: !Not [!Equals [!Ref Offer, ""]]

Resources:
  Task:
    Type: AWS::ECS::TaskDefinition
    Properties:
      RequiresCompatibilities: [FARGATE]
      NetworkMode: awsvpc
      Cpu: "256"
      Memory: "512"
      ContainerDefinitions:
        - {Name: web, Image: "nginx:stable-alpine", Environment: [{Name: EDITION, Value: !Ref Edition}]}
  Migrate:
    Type: Custom::EcsTask
    Properties:
      ServiceToken: {Fn::ImportValue: !Sub "${Pack}-EcsTask"}
      Cluster: !Ref Cluster
      TaskDefinition: !Ref Task
      LaunchType: FARGATE
      NetworkConfiguration:
        AwsvpcConfiguration: {AssignPublicIp: ENABLED, Subnets: [!Ref Subnet]}
  Service:
    Type: Custom::EcsService
    DependsOn: Migrate
    Properties:
      ServiceToken: {Fn::ImportValue: !Sub "${Pack}-EcsService"}
      Cluster: !Ref Cluster
      TaskDefinition: !Ref Task
      DesiredCount: !If [First, 1, 2]
      LaunchType: FARGATE
      NetworkConfiguration:
        AwsvpcConfiguration: {AssignPublicIp: ENABLED, Subnets: [!Ref Subnet]}

  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: ec2.amazonaws.com}}
  FirstProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: {Roles: [!Ref Role]}
  SecondProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: {Roles: [!Ref Role]}
  Association:
    Type: Custom::InstanceProfileAssociation
    Properties:
      ServiceToken: {Fn::ImportValue: !Sub "${Pack}-InstanceProfileAssociation"}
      InstanceId: !Ref Instance
      InstanceProfile: !If [First, !GetAtt FirstProfile.Arn, !GetAtt SecondProfile.Arn]

  Membership:
    Type: Custom::RamShareAccepter
    Condition: WithRam
    Properties:
      ServiceToken: {Fn::ImportValue: !Sub "${Pack}-RamShareAccepter"}
      ResourceShareArn: !Ref Offer
      LeaveOnDelete: !If [First, Never, IfAccepted]

  Sharing:
    Type: Custom::RamResourceAssociation
    Condition: WithRam
    Properties:
      ServiceToken: {Fn::ImportValue: !Sub "${Pack}-RamResourceAssociation"}
      ResourceShareArn: !Ref Share
      ResourceArn: !Ref QueryLog
      RetryTimeout: !If [First, 300, 240]

Outputs:
  ServiceArn: {Value: !Ref Service}
  ServiceName: {Value: !GetAtt Service.Name}
  Task: {Value: !Ref Task}
  FirstProfile: {Value: !GetAtt FirstProfile.Arn}
  SecondProfile: {Value: !GetAtt SecondProfile.Arn}
  AttachedProfile: {Value: !GetAtt Association.InstanceProfileArn}
  Membership: {Condition: WithRam, Value: !Ref Membership}
  Sharing: {Condition: WithRam, Value: !Ref Sharing}
