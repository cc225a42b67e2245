"""CloudFormation's write calls on the virtual clock, for templates that list their resources in
the order of their dependencies. The simulated stack sends the requests."""

import json
import math
from collections.abc import Mapping
from functools import partial

from cfn_settle_tools.local_aws.base import Refused
from cfn_settle_tools.template.evaluation import Evaluator
from tests.selftest.providers import Providers
from tests.simulation.protocol import Answer, Exchange
from tests.simulation.records import StackRecord
from tests.simulation.stack import Declared, Deployed, Stack
from tests.simulation.templates import TemplateRecords


class Resources(Evaluator, Mapping):
    """A resource is evaluated when its turn comes."""

    def __init__(self, template, stack):
        super().__init__(template)
        self._stack = stack

    def __iter__(self):
        return iter(self.template["Resources"])

    def __len__(self):
        return len(self.template["Resources"])

    def __getitem__(self, name):
        written = self.template["Resources"][name]
        properties = self.value(written.get("Properties", {}))
        properties.pop("ServiceToken", None)
        retain = written.get("DeletionPolicy", "").startswith("Retain")
        return Declared(written["Type"], properties, retain)

    def pseudo_parameter(self, name):
        return {"AWS::StackName": self._stack.name}[name]

    def resource(self, logical_id, attribute):
        physical_id = self._stack.resources[logical_id].physical_id
        if not attribute:
            return physical_id
        exchanges = (each for operation in self._stack.operations for each in operation.exchanges)
        answers = (each.outcome for each in exchanges if each.outcome)
        return next(a.data[attribute] for a in answers if a.physical_id == physical_id and a.data)


class CloudFormation(TemplateRecords):
    """The attributes in `__init__` switch to the behaviour that selftest assumes AWS lacks."""

    def __init__(self, cloud, number):
        super().__init__(cloud.aws.account)
        self.number = number
        self.providers = Providers(cloud, number)
        self.tags_come_late = False
        self.updates_what_was_rewritten = False
        self.restarts_on_a_policy_change = False
        self.refuses_a_second_holder = False
        self._cloud = cloud
        self._deployed = {}
        self._templates = {}
        self._change_sets = {}

    def create_stack(self, call):
        account, name = self._account, call.params["StackName"]
        place = f"{account.region}:{self.number}"
        stack_id = f"arn:aws:cloudformation:{place}:stack/{name}/{account.serial()}"
        record = self.stacks[stack_id] = StackRecord(stack_id, "REVIEW_IN_PROGRESS", account.now)
        self._deployed[stack_id] = Stack(record, self, self._cloud.timeline, self._send)
        return self._deploy(stack_id, call)

    def update_stack(self, call):
        return self._deploy(self._at_rest(call).id, call)

    def delete_stack(self, call):
        stack = self._deployed[self._stack(call).id]
        timeline, record = self._cloud.timeline, stack.record
        if creating := record.status == "CREATE_IN_PROGRESS":
            stack.cancel(by_deleting=True)
        else:
            self._at_rest(call)

        def delete():
            timeline.wait(lambda: not record.status.endswith("_IN_PROGRESS"), math.inf)
            if not (creating and record.status.startswith("DELETE_")):
                stack.delete()

        timeline.spawn(delete)
        return {}

    def create_change_set(self, call):
        self._change_sets[self._at_rest(call).id] = call.params
        return {}

    def describe_change_set(self, call):
        if self.refuses_a_second_holder:
            return {"Status": "FAILED", "StatusReason": "The service already exists in the stack."}
        return {"Status": "CREATE_COMPLETE"}

    def execute_change_set(self, call):
        stack = self._deployed[self._at_rest(call).id]
        asked = self._change_sets.pop(stack.id)
        [wanted] = asked["ResourcesToImport"]
        name, arn = wanted["LogicalResourceId"], wanted["ResourceIdentifier"]["ServiceArn"]
        declared = Resources(json.loads(asked["TemplateBody"]), stack)[name]
        stack.enter("IMPORT_IN_PROGRESS")
        stack.resources[name] = Deployed(declared, arn)
        stack.note(name, declared.type, "IMPORT_COMPLETE", arn)
        stack.enter("IMPORT_COMPLETE")
        return {}

    def _at_rest(self, call):
        record = self._stack(call)
        if record.status.endswith("_IN_PROGRESS"):
            raise Refused("ValidationError", f"Stack {record.id} is in {record.status} state.")
        return record

    def _deploy(self, stack_id, call):
        stack, template = self._deployed[stack_id], json.loads(call.params["TemplateBody"])
        tags = {tag["Key"]: tag["Value"] for tag in call.params.get("Tags", [])}
        before = self._templates.get(stack_id, {})
        self._templates[stack_id] = template["Resources"]

        def deploy():
            if not (self.tags_come_late and before):
                stack.record.tags = tags or stack.record.tags
            for name in before.keys() & template["Resources"].keys() & stack.resources.keys():
                self._notice(stack, name, before[name], template["Resources"][name])
            stack.deploy(Resources(template, stack))
            stack.record.tags = tags or stack.record.tags

        self._cloud.timeline.spawn(deploy)
        return {"StackId": stack_id}

    def _notice(self, stack, name, old, new):
        deployed = stack.resources[name]
        if self.updates_what_was_rewritten and old.get("Properties") != new.get("Properties"):
            stack.resources[name] = Deployed(deployed.declared, deployed.physical_id, failed=True)
        if self.restarts_on_a_policy_change and new.get("DeletionPolicy") != old.get(
            "DeletionPolicy"
        ):
            self.providers.restart(deployed.physical_id)

    def _send(self, event):
        if event["ResourceType"].startswith("Custom::"):
            return self._cloud.send(event)
        exchange = Exchange("", event, self._account.now, 3600)
        self._cloud.timeline.spawn(partial(self._provide, exchange))
        return exchange

    def _provide(self, exchange):
        physical_id = exchange.event.get("PhysicalResourceId", "none")
        try:
            physical_id, attributes = self.providers.handle(exchange.event)
            exchange.answers.append(Answer(True, physical_id, "", attributes, 0))
        except Refused as error:
            exchange.answers.append(Answer(False, physical_id, str(error), {}, 0))
