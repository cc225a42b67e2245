// This app wrote the cdk.out beside it, with aws-cdk-lib 2.275.0. The tests do not run it.
// The construct tree, the metadata files and the manifests' feature flags were then removed.
const cdk = require("aws-cdk-lib");
const ecs = require("aws-cdk-lib/aws-ecs");
const { Settle } = require("cfn-settle-cdk");

// The CDK's command line sets these.
const context = { "aws:cdk:enable-asset-metadata": true, "aws:cdk:version-reporting": true };
const app = new cdk.App({ outdir: "cdk.out", context });
const env = { account: "111122223333", region: "us-east-1" };
const stack = new cdk.Stack(new cdk.Stage(app, "Prod", { env }), "Shop");
const cluster = new ecs.CfnCluster(stack, "Cluster");

const backend = new cdk.NestedStack(stack, "Backend");
const task = new ecs.Ec2TaskDefinition(backend, "Task");
task.addContainer("app", { image: ecs.ContainerImage.fromRegistry("shop:1"), memoryLimitMiB: 512 });
new ecs.CfnService(backend, "Web", { cluster: cluster.ref, taskDefinition: task.taskDefinitionArn });

Settle.services(stack);
app.synth();
