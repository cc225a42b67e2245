"""A user's own type, written against the public Python of release 0.2.0. Never edit it."""

from cfn_settle.core.errors import AwsError, Failure, NotYet
from cfn_settle.core.properties import Schema
from cfn_settle.core.provider import handler_for
from cfn_settle.core.resource import Effect, Holding, Plan, Removal, Resource, Result
from cfn_settle.core.rules import LIKELY_TYPO, PROPAGATION, Denial, Lag, Pace, Refusal, Wait
from cfn_settle.core.schema import Property, Text

UNKNOWN = Lag(
    name="unknown",
    operations=("CreateTags",),
    code="InvalidInstanceID.NotFound",
    budget=LIKELY_TYPO,
    pace=Pace(shortest=1, share=1, longest=5),
    advice='Check {"InstanceId": ...} and {braces}.',
)
FULL = Refusal(code="TagLimitExceeded", advice="Remove a tag.")
VISIBLE = Wait(name="visible", budget=PROPAGATION, advice="Deploy again.")


class Tag(Holding):
    def __init__(self, run, instance_id):
        self.ec2, self.instance_id = run.api("ec2"), instance_id

    def value(self):
        try:
            found = self.ec2.read("DescribeInstances", InstanceIds=[self.instance_id])
        except AwsError as error:
            if error.code == UNKNOWN.code:
                return None
            raise
        tags = found["Reservations"][0]["Instances"][0].get("Tags", [])
        return next((tag["Value"] for tag in tags if tag["Key"] == "colour"), None)

    def put(self, value):
        tags = [{"Key": "colour", "Value": value}]
        self.ec2.change("CreateTags", Resources=[self.instance_id], Tags=tags)
        return value

    def give_up(self):
        self.ec2.change("DeleteTags", Resources=[self.instance_id], Tags=[{"Key": "colour"}])


class InstanceTag(Resource):
    type_name = "Custom::InstanceTag"
    attributes = {"Colour": "The tag's value."}
    rules = (UNKNOWN, FULL, VISIBLE, Denial(action="ec2:CreateTags", parameter="Instances"))

    @classmethod
    def schema(cls):
        return Schema(
            {
                "InstanceId": Property(Text(), required=True, replaces=True),
                "Colour": Property(Text(), required=True),
            }
        )

    @classmethod
    def plan(cls, old, new):
        return Plan(Effect.NONE) if old == new else super().plan(old, new)

    @classmethod
    def target_of(cls, physical_id):
        return physical_id if physical_id.startswith("i-") else None

    def target_for(self, properties):
        return properties.get("InstanceId")

    def create(self, target, properties):
        run, tag = self.run, Tag(self.run, target)
        run.once("put", lambda: tag.put(properties["Colour"]))
        run.claim_id(target)

        def visible():
            if not run.holds(lambda: tag.value() == run.recall("put")):
                raise NotYet(VISIBLE, "The tag is not shown.")

        run.until(visible)
        if properties["Colour"] == "plaid":
            raise Failure("Plaid is no colour.")
        return Result(target, {"Colour": properties["Colour"]})

    def update(self, physical_id, old, new):
        return self.create(physical_id, new)

    def find(self, removal: Removal):
        self.run.note(f"undo={removal.undo} settled={removal.settled}")
        tag = Tag(self.run, removal.target)
        return tag if self.run.insist(tag.value) else None


handler = handler_for(InstanceTag)
