"""Runs app.py for new services and for each step of a move. One process loads the CDK once."""

import runpy
from functools import partial
from unittest.mock import patch

import aws_cdk as cdk

for step in ("new", "native", "adopt", "finish"):
    context = {} if step == "new" else {"move": step}
    with patch.object(cdk, "App", partial(cdk.App, outdir=step, context=context)):
        runpy.run_path("app.py", run_name="__main__")
