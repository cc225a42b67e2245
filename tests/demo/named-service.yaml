Parameters:
  Name: {Type: String}

Resources:
  Web:
    Type: Custom::EcsService
    Properties:
      ServiceToken: !ImportValue cfn-settle-EcsService
      ServiceName: !Ref Name
      Cluster: !Ref AWS::StackName
      TaskDefinition: web:1
      DesiredCount: 2

Outputs:
  Service: {Value: !Ref Web}
