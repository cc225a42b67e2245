# Deploys your own SAM application under `cfn-settle supervise`. Save it in .github/workflows/.
# Its ECS services may be native ones: the pack need not be installed.
#
# The GitHub environment `production` needs these variables:
#   AWS_REGION, STACK_NAME
#   DEPLOY_ROLE_ARN   your deploy role, with read-only-policy.json and cancel-policy.json added
#   CFN_SETTLE_WHEEL  the path of your copy of the cfn-settle wheel
name: Deploy

on:
  push:
    branches: [main]

permissions:
  contents: read

concurrency: deploy

env:
  SAM_CLI_TELEMETRY: "0"

jobs:
  deploy:
    runs-on: ubuntu-24.04
    environment: production
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: aws-actions/setup-sam@v2
        with:
          use-installer: true
          version: 1.170.0

      # These come before the credentials, so that nothing they download can use them.
      - run: sam build
      - run: pipx install "${CFN_SETTLE_WHEEL}[cli]"
        env:
          CFN_SETTLE_WHEEL: ${{ vars.CFN_SETTLE_WHEEL }}

      - uses: aws-actions/configure-aws-credentials@v5
        with:
          aws-region: ${{ vars.AWS_REGION }}
          role-to-assume: ${{ vars.DEPLOY_ROLE_ARN }}

      # The job's log gets the progress, and its summary the cause of a failure.
      - name: Deploy
        env:
          STACK_NAME: ${{ vars.STACK_NAME }}
        run: >-
          cfn-settle supervise --stack-name "$STACK_NAME" --cancel --format markdown
          -- sam deploy --stack-name "$STACK_NAME" --no-confirm-changeset --no-fail-on-empty-changeset
          >> "$GITHUB_STEP_SUMMARY"
