AWSTemplateFormatVersion: "2010-09-09"
Description: The stack that `cfn-settle demo` supervises, and moves onto the pack.

Parameters:
  Image: {Type: String, Default: "api:1"}

Resources:
  Cluster:
    Type: AWS::ECS::Cluster

  Task:
    Type: AWS::ECS::TaskDefinition
    Properties:
      Family: api
      ContainerDefinitions: [{Name: app, Image: !Ref Image, Memory: 512}]

  Api:
    Type: AWS::ECS::Service
    Properties:
      Cluster: !Ref Cluster
      TaskDefinition: !Ref Task
      DesiredCount: 2

  ApiLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /services/${Api.Name}

Outputs:
  ServiceArn:
    Value: !Ref Api
    Export: {Name: !Sub "${AWS::StackName}-ServiceArn"}
