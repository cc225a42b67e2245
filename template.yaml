AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: cfn-settle, custom resources that wait out AWS's eventual consistency.

Metadata:
  AWS::CloudFormation::Interface:
    ParameterGroups:
      - Label: {default: "Custom::EcsService"}
        Parameters: [EnableEcsService, EcsClusterArns, EcsRoleArns, EcsLogGroupArns]
      - Label: {default: "Custom::EcsTask, which the three lists above bound too"}
        Parameters: [EnableEcsTask, EcsTaskDefinitionArns]
      - Label: {default: "Custom::InstanceProfileAssociation"}
        Parameters: [EnableInstanceProfileAssociation, InstanceRoleArns]
      - Label: {default: "Custom::RamShareAccepter"}
        Parameters: [EnableRamShareAccepter, RamSenderAccountIds]
      - Label: {default: "Custom::RamResourceAssociation"}
        Parameters: [EnableRamResourceAssociation, RamShareArns, RamSharingPolicyArns]
      - Label: {default: Operation}
        Parameters: [PermissionsBoundary, LogLevel, LogRetentionDays, AlarmTopicArn]

Parameters:
  EnableEcsService:
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
    Description: Whether to deploy Custom::EcsService.
  EcsClusterArns:
    Type: CommaDelimitedList
    Default: "*"
    Description: Clusters whose services and tasks may be touched, as ARNs that may hold wildcards.
  EcsRoleArns:
    Type: CommaDelimitedList
    Default: ""
    Description: Task, execution, service, infrastructure and hook roles that may be passed to ECS, as ARNs that may hold wildcards.
  EcsLogGroupArns:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: '\s*(arn:.+)?'
    ConstraintDescription: must be log group ARNs. For every group, give arn:*:logs:*:*:log-group:*
    Description: Log groups whose last lines a failure's reason may quote, as ARNs that may hold wildcards. Stack events are read more widely than logs.
  EnableEcsTask:
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
    Description: Whether to deploy Custom::EcsTask.
  EcsTaskDefinitionArns:
    Type: CommaDelimitedList
    Default: ""
    Description: Task definitions that may be run, as ARNs that may hold wildcards, such as ...:task-definition/shop-*:*. Whoever may use the function can run any command in them, with their roles and secrets.
  EnableInstanceProfileAssociation:
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
    Description: Whether to deploy Custom::InstanceProfileAssociation.
  InstanceRoleArns:
    Type: CommaDelimitedList
    Default: ""
    Description: Roles whose profiles may be attached or displaced, as ARNs that may hold wildcards. Blank allows no change to any instance.
  EnableRamShareAccepter:
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
    Description: Whether to deploy Custom::RamShareAccepter.
  RamSenderAccountIds:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: '\s*(\d{12}|\*)?\s*'
    ConstraintDescription: must be account ids of 12 digits, or * for any account
    Description: Accounts whose shares may be accepted and left, or * for any.
  EnableRamResourceAssociation:
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
    Description: Whether to deploy Custom::RamResourceAssociation.
  RamShareArns:
    Type: CommaDelimitedList
    Default: ""
    Description: This account's shares that resources may be added to, as ARNs that may hold wildcards.
  RamSharingPolicyArns:
    Type: CommaDelimitedList
    Default: ""
    Description: Managed policies with what RAM needs of its caller to share types other than Route 53 Resolver's.
  PermissionsBoundary:
    Type: String
    Default: ""
    Description: ARN of a permissions boundary for every role of this stack.
  LogLevel:
    Type: String
    AllowedValues: [DEBUG, INFO, WARNING, ERROR]
    Default: INFO
    Description: INFO logs every retry and change of state. ERROR logs failures only.
  LogRetentionDays:
    Type: Number
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
    Default: 90
    Description: Days that logs are kept. The log groups outlive this stack.
  AlarmTopicArn:
    Type: String
    Default: ""
    Description: SNS topic to alert when the last-resort responder runs. Blank for no alarm.

Conditions:
  EcsServiceOn: !Equals [!Ref EnableEcsService, "true"]
  EcsTaskOn: !Equals [!Ref EnableEcsTask, "true"]
  InstanceProfileAssociationOn: !Equals [!Ref EnableInstanceProfileAssociation, "true"]
  RamShareAccepterOn: !Equals [!Ref EnableRamShareAccepter, "true"]
  RamResourceAssociationOn: !Equals [!Ref EnableRamResourceAssociation, "true"]
  HasEcsClusters: !Not [!Equals [!Join ["", !Ref EcsClusterArns], ""]]
  HasEcsRoles: !Not [!Equals [!Join ["", !Ref EcsRoleArns], ""]]
  HasEcsLogGroups: !Not [!Equals [!Join ["", !Ref EcsLogGroupArns], ""]]
  HasEcsTaskDefinitions: !Not [!Equals [!Join ["", !Ref EcsTaskDefinitionArns], ""]]
  HasInstanceRoles: !Not [!Equals [!Join ["", !Ref InstanceRoleArns], ""]]
  HasRamSenders: !Not [!Equals [!Join ["", !Ref RamSenderAccountIds], ""]]
  HasRamShares: !Not [!Equals [!Join ["", !Ref RamShareArns], ""]]
  HasRamSharingPolicies: !And
    - !Condition HasRamShares
    - !Not [!Equals [!Join ["", !Ref RamSharingPolicyArns], ""]]
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundary, ""]]
  HasAlarm: !Not [!Equals [!Ref AlarmTopicArn, ""]]

Globals:
  Function:
    CodeUri: handlers/
    Runtime: python3.13
    Architectures: [arm64]
    MemorySize: 256
    Timeout: 900
    Environment:
      Variables:
        POWERTOOLS_LOG_LEVEL: !Ref LogLevel

Resources:
  # Custom::EcsService

  EcsServiceFunction:
    Type: AWS::Serverless::Function
    Condition: EcsServiceOn
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Custom::EcsService
      Handler: cfn_settle.ecs_service.handler
      Role: !GetAtt EcsServiceRole.Arn
      LoggingConfig: {LogGroup: !Ref EcsServiceLogGroup}
      Environment:
        Variables:
          CFN_SETTLE_QUOTE_LOGS: !If [HasEcsLogGroups, "true", "false"]
      EventInvokeConfig:
        MaximumEventAgeInSeconds: 3600
        MaximumRetryAttempts: 2
        DestinationConfig:
          OnFailure: {Type: Lambda, Destination: !GetAtt LastResortFunction.Arn}

  EcsServiceHandOff:
    Type: AWS::IAM::Policy
    Condition: EcsServiceOn
    Properties:
      PolicyName: hand-off
      Roles: [!Ref EcsServiceRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "lambda:InvokeFunction", Resource: !GetAtt EcsServiceFunction.Arn}

  EcsServiceLogGroup:
    Type: AWS::Logs::LogGroup
    Condition: EcsServiceOn
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  EcsServiceRole:
    Type: AWS::IAM::Role
    Condition: EcsServiceOn
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt EcsServiceLogGroup.Arn
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !GetAtt LastResortFunction.Arn
              - Effect: Allow
                Action:
                  - cloudformation:DescribeStackEvents
                  - cloudformation:DescribeStackResource
                  - cloudformation:DescribeStacks
                  - cloudformation:ListStackResources
                Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/*
              # Called by physical id. When no stack matches, there is no ARN to authorize.
              - Effect: Allow
                Action: cloudformation:DescribeStackResources
                Resource: "*"
              - Effect: Allow
                Action:
                  - ecs:CreateService
                  - ecs:DeleteService
                  - ecs:DescribeServiceDeployments
                  - ecs:DescribeServiceRevisions
                  - ecs:DescribeServices
                  - ecs:DescribeTasks
                  - ecs:ListServiceDeployments
                  - ecs:StopServiceDeployment
                  - ecs:UpdateService
                Resource: !Sub arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:*
                Condition:
                  StringLike: {"ecs:cluster": !Ref EcsClusterArns}
              # Denials show ListTasks being authorized against a bare "*".
              - Effect: Allow
                Action: ecs:ListTasks
                Resource: "*"
                Condition:
                  StringLike: {"ecs:cluster": !Ref EcsClusterArns}
              # Tagging has no cluster condition key. Users' own tags rule out one on tag keys.
              - !If
                - HasEcsClusters
                - Effect: Allow
                  Action: [ecs:TagResource, ecs:UntagResource]
                  Resource: !Sub arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:service/*
                - !Ref AWS::NoValue
              - Effect: Allow
                Action:
                  - ecs:DescribeTaskDefinition
                  - elasticloadbalancing:DescribeTargetGroups
                  - elasticloadbalancing:DescribeTargetHealth
                Resource: "*"
              - Effect: Allow
                Action: ecs:DescribeClusters
                Resource: !Sub arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:cluster/*
              - Effect: Allow
                Action: iam:GetRole
                Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/*
              - !If
                - HasEcsClusters
                - Effect: Allow
                  Action: iam:CreateServiceLinkedRole
                  Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/aws-service-role/ecs.amazonaws.com/*
                  Condition:
                    StringEquals: {"iam:AWSServiceName": ecs.amazonaws.com}
                - !Ref AWS::NoValue
              # GetLogEvents is authorized against the stream's ARN, so each group is also listed with ":*".
              - !If
                - HasEcsLogGroups
                - Effect: Allow
                  Action: logs:GetLogEvents
                  Resource: !Split
                    - ","
                    - !Join ["", [!Join [",", !Ref EcsLogGroupArns], ",", !Join [":*,", !Ref EcsLogGroupArns], ":*"]]
                - !Ref AWS::NoValue
              - !If
                - HasEcsRoles
                - Effect: Allow
                  Action: iam:PassRole
                  Resource: !Ref EcsRoleArns
                  Condition:
                    StringEquals: {"iam:PassedToService": [ecs.amazonaws.com, ecs-tasks.amazonaws.com]}
                - !Ref AWS::NoValue

  # Custom::EcsTask

  EcsTaskFunction:
    Type: AWS::Serverless::Function
    Condition: EcsTaskOn
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Custom::EcsTask
      Handler: cfn_settle.ecs_task.handler
      Role: !GetAtt EcsTaskRole.Arn
      LoggingConfig: {LogGroup: !Ref EcsTaskLogGroup}
      Environment:
        Variables:
          CFN_SETTLE_QUOTE_LOGS: !If [HasEcsLogGroups, "true", "false"]
      EventInvokeConfig:
        MaximumEventAgeInSeconds: 3600
        MaximumRetryAttempts: 2
        DestinationConfig:
          OnFailure: {Type: Lambda, Destination: !GetAtt LastResortFunction.Arn}

  EcsTaskHandOff:
    Type: AWS::IAM::Policy
    Condition: EcsTaskOn
    Properties:
      PolicyName: hand-off
      Roles: [!Ref EcsTaskRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "lambda:InvokeFunction", Resource: !GetAtt EcsTaskFunction.Arn}

  EcsTaskLogGroup:
    Type: AWS::Logs::LogGroup
    Condition: EcsTaskOn
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  EcsTaskRole:
    Type: AWS::IAM::Role
    Condition: EcsTaskOn
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt EcsTaskLogGroup.Arn
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !GetAtt LastResortFunction.Arn
              - Effect: Allow
                Action:
                  - cloudformation:DescribeStackEvents
                  - cloudformation:DescribeStackResource
                  - cloudformation:DescribeStacks
                  - cloudformation:ListStackResources
                Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/*
              - Effect: Allow
                Action: ecs:DescribeTaskDefinition
                Resource: "*"
              - Effect: Allow
                Action: ecs:ListTasks
                Resource: "*"
                Condition:
                  StringLike: {"ecs:cluster": !Ref EcsClusterArns}
              - Effect: Allow
                Action: ecs:DescribeTasks
                Resource: !Sub arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:task/*
                Condition:
                  StringLike: {"ecs:cluster": !Ref EcsClusterArns}
              - !If
                - HasEcsTaskDefinitions
                - Effect: Allow
                  Action: ecs:RunTask
                  Resource: !Ref EcsTaskDefinitionArns
                  Condition:
                    StringLike: {"ecs:cluster": !Ref EcsClusterArns}
                - !Ref AWS::NoValue
              - !If
                - HasEcsTaskDefinitions
                - Effect: Allow
                  Action: ecs:TagResource
                  Resource: !Sub arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:task/*
                  Condition:
                    StringEquals: {"ecs:CreateAction": RunTask}
                - !Ref AWS::NoValue
              # Only the tasks that this type started have the tag.
              - !If
                - HasEcsTaskDefinitions
                - Effect: Allow
                  Action: ecs:StopTask
                  Resource: !Sub arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:task/*
                  Condition:
                    StringLike: {"ecs:cluster": !Ref EcsClusterArns}
                    "Null": {"aws:ResourceTag/cfn-settle:run": "false"}
                - !Ref AWS::NoValue
              # GetLogEvents is authorized against the stream's ARN, so each group is also listed with ":*".
              - !If
                - HasEcsLogGroups
                - Effect: Allow
                  Action: logs:GetLogEvents
                  Resource: !Split
                    - ","
                    - !Join ["", [!Join [",", !Ref EcsLogGroupArns], ",", !Join [":*,", !Ref EcsLogGroupArns], ":*"]]
                - !Ref AWS::NoValue
              - !If
                - HasEcsRoles
                - Effect: Allow
                  Action: iam:PassRole
                  Resource: !Ref EcsRoleArns
                  Condition:
                    StringEquals: {"iam:PassedToService": [ecs.amazonaws.com, ecs-tasks.amazonaws.com]}
                - !Ref AWS::NoValue

  # Custom::InstanceProfileAssociation

  InstanceProfileAssociationFunction:
    Type: AWS::Serverless::Function
    Condition: InstanceProfileAssociationOn
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Custom::InstanceProfileAssociation
      Handler: cfn_settle.instance_profile.handler
      Role: !GetAtt InstanceProfileAssociationRole.Arn
      LoggingConfig: {LogGroup: !Ref InstanceProfileAssociationLogGroup}
      Environment:
        Variables:
          CFN_SETTLE_INSTANCE_ROLE_ARNS: !Join [",", !Ref InstanceRoleArns]
      EventInvokeConfig:
        MaximumEventAgeInSeconds: 3600
        MaximumRetryAttempts: 2
        DestinationConfig:
          OnFailure: {Type: Lambda, Destination: !GetAtt LastResortFunction.Arn}

  InstanceProfileAssociationHandOff:
    Type: AWS::IAM::Policy
    Condition: InstanceProfileAssociationOn
    Properties:
      PolicyName: hand-off
      Roles: [!Ref InstanceProfileAssociationRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "lambda:InvokeFunction", Resource: !GetAtt InstanceProfileAssociationFunction.Arn}

  InstanceProfileAssociationLogGroup:
    Type: AWS::Logs::LogGroup
    Condition: InstanceProfileAssociationOn
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  InstanceProfileAssociationRole:
    Type: AWS::IAM::Role
    Condition: InstanceProfileAssociationOn
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt InstanceProfileAssociationLogGroup.Arn
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !GetAtt LastResortFunction.Arn
              - Effect: Allow
                Action:
                  - cloudformation:DescribeStackEvents
                  - cloudformation:DescribeStackResource
                  - cloudformation:DescribeStacks
                  - cloudformation:ListStackResources
                Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/*
              - Effect: Allow
                Action: [ec2:DescribeIamInstanceProfileAssociations, ec2:DescribeInstances]
                Resource: "*"
              - !If
                - HasInstanceRoles
                - Effect: Allow
                  Action:
                    - ec2:AssociateIamInstanceProfile
                    - ec2:DisassociateIamInstanceProfile
                    - ec2:ReplaceIamInstanceProfileAssociation
                  Resource: !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*
                - !Ref AWS::NoValue
              # DeleteTags with no keys removes every tag, and would pass without the Null test.
              - !If
                - HasInstanceRoles
                - Effect: Allow
                  Action: [ec2:CreateTags, ec2:DeleteTags]
                  Resource: !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*
                  Condition:
                    ForAllValues:StringLike: {"aws:TagKeys": "cfn-settle:*"}
                    "Null": {"aws:TagKeys": "false"}
                - !Ref AWS::NoValue
              - Effect: Allow
                Action: iam:GetInstanceProfile
                Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:instance-profile/*
              - !If
                - HasInstanceRoles
                - Effect: Allow
                  Action: iam:PassRole
                  Resource: !Ref InstanceRoleArns
                  Condition:
                    StringEquals: {"iam:PassedToService": [ec2.amazonaws.com, !Sub "ec2.${AWS::URLSuffix}"]}
                - !Ref AWS::NoValue

  # Custom::RamShareAccepter

  RamShareAccepterFunction:
    Type: AWS::Serverless::Function
    Condition: RamShareAccepterOn
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Custom::RamShareAccepter
      Handler: cfn_settle.ram_accepter.handler
      Role: !GetAtt RamShareAccepterRole.Arn
      LoggingConfig: {LogGroup: !Ref RamShareAccepterLogGroup}
      EventInvokeConfig:
        MaximumEventAgeInSeconds: 3600
        MaximumRetryAttempts: 2
        DestinationConfig:
          OnFailure: {Type: Lambda, Destination: !GetAtt LastResortFunction.Arn}

  RamShareAccepterHandOff:
    Type: AWS::IAM::Policy
    Condition: RamShareAccepterOn
    Properties:
      PolicyName: hand-off
      Roles: [!Ref RamShareAccepterRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "lambda:InvokeFunction", Resource: !GetAtt RamShareAccepterFunction.Arn}

  RamShareAccepterLogGroup:
    Type: AWS::Logs::LogGroup
    Condition: RamShareAccepterOn
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  RamShareAccepterRole:
    Type: AWS::IAM::Role
    Condition: RamShareAccepterOn
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt RamShareAccepterLogGroup.Arn
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !GetAtt LastResortFunction.Arn
              - Effect: Allow
                Action:
                  - cloudformation:DescribeStackEvents
                  - cloudformation:DescribeStackResource
                  - cloudformation:DescribeStacks
                  - cloudformation:ListStackResources
                Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/*
              - Effect: Allow
                Action:
                  - cloudformation:DescribeStackResources
                  - ram:GetResourceShareInvitations
                  - ram:GetResourceShares
                  - ram:ListResources
                  - route53resolver:ListFirewallRuleGroups
                  - route53resolver:ListResolverQueryLogConfigs
                  - route53resolver:ListResolverRules
                Resource: "*"
              - !If
                - HasRamSenders
                - Effect: Allow
                  Action: ram:AcceptResourceShareInvitation
                  Resource: !Sub arn:${AWS::Partition}:ram:*:*:resource-share-invitation/*
                  Condition:
                    StringLike: {"ram:ShareOwnerAccountId": !Ref RamSenderAccountIds}
                - !Ref AWS::NoValue
              - !If
                - HasRamSenders
                - Effect: Allow
                  Action: ram:DisassociateResourceShare
                  # One ARN for each sender. What aws:ResourceAccount holds here is unknown.
                  Resource: !Split
                    - ","
                    - !Sub
                      - arn:*:ram:*:${Senders}:resource-share/*
                      - Senders: !Join [":resource-share/*,arn:*:ram:*:", !Ref RamSenderAccountIds]
                - !Ref AWS::NoValue
              # The call that leaves another account's share can also empty one of our own.
              - Effect: Deny
                Action: ram:DisassociateResourceShare
                Resource: !Sub arn:${AWS::Partition}:ram:*:${AWS::AccountId}:resource-share/*

  # Custom::RamResourceAssociation

  RamResourceAssociationFunction:
    Type: AWS::Serverless::Function
    Condition: RamResourceAssociationOn
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Custom::RamResourceAssociation
      Handler: cfn_settle.ram_association.handler
      Role: !GetAtt RamResourceAssociationRole.Arn
      LoggingConfig: {LogGroup: !Ref RamResourceAssociationLogGroup}
      EventInvokeConfig:
        MaximumEventAgeInSeconds: 3600
        MaximumRetryAttempts: 2
        DestinationConfig:
          OnFailure: {Type: Lambda, Destination: !GetAtt LastResortFunction.Arn}

  RamResourceAssociationHandOff:
    Type: AWS::IAM::Policy
    Condition: RamResourceAssociationOn
    Properties:
      PolicyName: hand-off
      Roles: [!Ref RamResourceAssociationRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "lambda:InvokeFunction", Resource: !GetAtt RamResourceAssociationFunction.Arn}

  RamResourceAssociationLogGroup:
    Type: AWS::Logs::LogGroup
    Condition: RamResourceAssociationOn
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  RamResourceAssociationRole:
    Type: AWS::IAM::Role
    Condition: RamResourceAssociationOn
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      ManagedPolicyArns: !If [HasRamSharingPolicies, !Ref RamSharingPolicyArns, !Ref AWS::NoValue]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt RamResourceAssociationLogGroup.Arn
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !GetAtt LastResortFunction.Arn
              - Effect: Allow
                Action:
                  - cloudformation:DescribeStackEvents
                  - cloudformation:DescribeStackResource
                  - cloudformation:DescribeStacks
                  - cloudformation:ListStackResources
                Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/*
              - Effect: Allow
                Action: [cloudformation:DescribeStackResources, ram:GetResourceShareAssociations]
                Resource: "*"
              - !If
                - HasRamShares
                - Effect: Allow
                  Action: [ram:AssociateResourceShare, ram:DisassociateResourceShare]
                  Resource: !Ref RamShareArns
                - !Ref AWS::NoValue
              - Effect: Allow
                Action:
                  - route53resolver:GetFirewallRuleGroup
                  - route53resolver:GetResolverQueryLogConfig
                  - route53resolver:GetResolverRule
                Resource: !Sub arn:${AWS::Partition}:route53resolver:*:${AWS::AccountId}:*
              # RAM reads and writes a resource's policy with its caller's permissions.
              - !If
                - HasRamShares
                - Effect: Allow
                  Action:
                    - route53resolver:GetFirewallRuleGroupPolicy
                    - route53resolver:GetResolverQueryLogConfigPolicy
                    - route53resolver:GetResolverRulePolicy
                    - route53resolver:PutFirewallRuleGroupPolicy
                    - route53resolver:PutResolverQueryLogConfigPolicy
                    - route53resolver:PutResolverRulePolicy
                  Resource: !Sub arn:${AWS::Partition}:route53resolver:*:${AWS::AccountId}:*
                - !Ref AWS::NoValue

  # Answers FAILED for a function that has died for good

  LastResortFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Answers FAILED for a cfn-settle function that has died
      Handler: cfn_settle.core.last_resort.handler
      Role: !GetAtt LastResortRole.Arn
      LoggingConfig: {LogGroup: !Ref LastResortLogGroup}
      MemorySize: 128
      Timeout: 60

  LastResortLogGroup:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  LastResortRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt LastResortLogGroup.Arn

  LastResortAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAlarm
    Properties:
      AlarmDescription: A cfn-settle function died without answering. Read the last-resort log.
      Namespace: AWS/Lambda
      MetricName: Invocations
      Dimensions: [{Name: FunctionName, Value: !Ref LastResortFunction}]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopicArn]

Outputs:
  Version:
    Description: The version of cfn-settle.
    Value: 0.3.0
  EcsService:
    Condition: EcsServiceOn
    Description: ServiceToken for Custom::EcsService.
    Value: !GetAtt EcsServiceFunction.Arn
    Export: {Name: !Sub "${AWS::StackName}-EcsService"}
  EcsTask:
    Condition: EcsTaskOn
    Description: ServiceToken for Custom::EcsTask.
    Value: !GetAtt EcsTaskFunction.Arn
    Export: {Name: !Sub "${AWS::StackName}-EcsTask"}
  InstanceProfileAssociation:
    Condition: InstanceProfileAssociationOn
    Description: ServiceToken for Custom::InstanceProfileAssociation.
    Value: !GetAtt InstanceProfileAssociationFunction.Arn
    Export: {Name: !Sub "${AWS::StackName}-InstanceProfileAssociation"}
  RamShareAccepter:
    Condition: RamShareAccepterOn
    Description: ServiceToken for Custom::RamShareAccepter.
    Value: !GetAtt RamShareAccepterFunction.Arn
    Export: {Name: !Sub "${AWS::StackName}-RamShareAccepter"}
  RamResourceAssociation:
    Condition: RamResourceAssociationOn
    Description: ServiceToken for Custom::RamResourceAssociation.
    Value: !GetAtt RamResourceAssociationFunction.Arn
    Export: {Name: !Sub "${AWS::StackName}-RamResourceAssociation"}
