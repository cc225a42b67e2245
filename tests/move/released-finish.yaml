Parameters:
  Name: {Type: String, Default: ""}
  Image: {Type: String, Default: "web:1"}
Conditions:
  Named: !Not [!Equals [!Ref Name, ""]]
Resources:
  WebSettled:
    Type: Custom::EcsService
    Properties:
      ServiceToken: !ImportValue cfn-settle-EcsService
      Cluster: main
      ServiceName: !If [Named, !Ref Name, !Ref AWS::NoValue]
      TaskDefinition: !Ref Image
      DesiredCount: 2
