"""Has the local AWS judge each call of a function by the role that template.yaml gives it."""

import sys
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location

from cfn_settle_tools.sandbox import environments
from tests import policy
from tests.iam.requests import requests

# Every function, statement and action that has allowed a call.
USED = set()
_ACTIONS = {"lambda:Invoke": "lambda:InvokeFunction"}


class Roles:
    """`denied` lists what the roles refused. A test that expects a denial calls `bound` first."""

    def __init__(self, aws):
        self.denied = []
        self.narrowed = False
        self._aws = aws
        self._parameters = tuple(policy.BOUNDS.items())
        aws.account.allows = self._allows

    def bound(self, **parameters):
        """Deploy the pack again, with these parameters changed."""
        self._parameters = tuple((dict(self._parameters) | parameters).items())
        self.narrowed = True

    def _allows(self, call, action, resource):
        if not call.caller:
            return True
        asked = requests(self._aws, call, action, resource)
        action = _ACTIONS.get(action, action)
        for arn, keys in asked:
            sid = allows(call.caller, self._parameters, action, arn, tuple(keys.items()))
            if not sid:
                self.denied.append((call.caller, action, arn, keys))
                return False
            USED.add((call.caller, sid, action))
        return True


@cache
def allows(function, parameters, action, arn, keys=()):
    """The Sid of the statement that allows the request, or None. `parameters` and `keys` are
    pairs, and a key with several values has a tuple."""
    iam = evaluator()
    context = {"aws:tagkeys": None} | {
        key.lower(): list(value) if isinstance(value, tuple) else value for key, value in keys
    }
    role = f"arn:aws:iam::{policy.ACCOUNT}:role/{function}"
    request = iam.EvalContext(
        role, "AssumedRole", policy.ACCOUNT, action, arn, "us-east-1", service_context=context
    )
    result = iam.evaluate(request, [_parsed(function, parameters)])
    return result.matched_sid if result.decision == "Allow" else None


def unused():
    # Lambda itself writes the log, with the function's role.
    logging = {"logs:CreateLogStream", "logs:PutLogEvents"}
    return [
        (function, action, statement["Resource"])
        for function in policy.functions()
        for action, statement in policy.grants(function)
        if action not in logging and (function, statement["Sid"], action) not in USED
    ]


@cache
def evaluator():
    """ministack's. It pins an older botocore, so it has an environment of its own, and this one
    module of it needs only the standard library."""
    home = environments.for_ministack().parents[1]
    [path] = home.glob("lib/*/site-packages/ministack/core/iam_evaluator.py")
    spec = spec_from_file_location("ministack_iam_evaluator", path)
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@cache
def _parsed(function, parameters):
    statements = policy.statements(function, dict(parameters))
    return evaluator().parse_policy_document({"Statement": statements})
