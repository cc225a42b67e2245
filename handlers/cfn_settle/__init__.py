"""CloudFormation custom resources that wait out AWS's eventual consistency."""

import gc
import os

__version__ = "0.3.0"
IN_LAMBDA = "AWS_LAMBDA_FUNCTION_NAME" in os.environ

# Importing boto3 makes many objects and little garbage. By default the collector would spend
# a tenth of the cold start looking through them.
if IN_LAMBDA:
    gc.set_threshold(100_000)

# Only a built artifact has this folder. It holds trimmed copies in place of botocore's own models.
if os.path.isdir(_models := os.path.join(os.path.dirname(__file__), "service_models")):
    os.environ["AWS_DATA_PATH"] = _models
