"""Instances, their tags, and the one instance profile that each can have.

States, ids and messages follow radkawar/stackd's recording ec2/instance_profiles_transitions.json.
"""

import re
from dataclasses import dataclass, field

from cfn_settle_tools.local_aws.base import Account, Call, Catalog, Json, Refused, Replica, last
from cfn_settle_tools.local_aws.iam import Iam, InstanceProfile


@dataclass
class Instance:
    id: str
    state: str = "running"
    tags: dict[str, str] = field(default_factory=dict)
    rows: list[Json] = field(default_factory=list)

    @property
    def association(self) -> Json | None:
        return next((row for row in self.rows if row["State"] != "disassociating"), None)

    @property
    def profile(self) -> str | None:
        return last(self.association["IamInstanceProfile"]["Arn"]) if self.association else None


class Ec2:
    """Whether Associate checks the profile and iam:PassRole before it looks for an existing
    association is unknown. `checks_profile_first` picks the reading."""

    def __init__(self, account: Account, iam: Iam) -> None:
        self.instances: Catalog[Instance] = Catalog(account)
        self.replica = Replica(account)
        self.associate_time = 3.0
        self.disassociate_time = 1.0
        self.checks_profile_first = True
        self._account = account
        self._iam = iam
        self._issued: dict[str, Instance] = {}
        self.instance_of = self._issued.get

    def add_instance(
        self, state: str = "running", *, profile: str = "", after: float = 0
    ) -> Instance:
        instance = Instance(f"i-{self._account.serial() + 0xA1B2C3D4E5F60000:017x}", state)
        if profile:
            self.swap(instance, profile)
        self.replica.publish(instance.id, instance, long_ago=True)
        return self.instances.add(instance.id, instance, after)

    def set_state(self, instance: Instance, state: str, *, after: float = 0) -> None:
        def change() -> None:
            instance.state = state
            if state == "terminated":
                instance.rows = []
            elif instance.association:
                self._settle_later(instance, instance.association)
            self._publish(instance)

        self._account.after(after, change)
        self._account.catch_up()

    def swap(self, instance: Instance, name: str | None) -> None:
        """Someone else changes the profile, and it takes effect at once."""
        profile = self._iam.profiles.get(name.lower()) if name else None
        instance.rows = [self._row(instance, profile) | {"State": "associated"}] if profile else []
        self._publish(instance)

    def attach_default_profile(self, instance: Instance, name: str, *, after: float) -> None:
        """Systems Manager gives a new instance its own profile, if it has none by then
        (aws-samples/observability-with-amazon-opensearch#1)."""
        self._account.after(after, lambda: None if instance.rows else self.swap(instance, name))

    def describe_instances(self, call: Call) -> Json:
        moment, shown = self.replica.moment(), []
        # A filter leaves out an id that does not exist, where InstanceIds fails the call.
        filtered = (each for item in call.params.get("Filters", []) for each in item["Values"])
        for instance_id in call.params.get("InstanceIds") or filter(self.instances.get, filtered):
            seen = self.replica.read(self._find(instance_id).id, moment)
            if seen is None:
                raise _no_such_instance(instance_id)
            tags = [{"Key": key, "Value": value} for key, value in seen.tags.items()]
            row = {"InstanceId": seen.id, "State": {"Name": seen.state}, "Tags": tags}
            # During a replace it goes on showing the old profile.
            if seen.rows:
                row["IamInstanceProfile"] = seen.rows[0]["IamInstanceProfile"]
            shown.append(row)
        return {"Reservations": [{"Instances": shown}]}

    def describe_iam_instance_profile_associations(self, call: Call) -> Json:
        filters = {item["Name"]: item["Values"] for item in call.params.get("Filters", [])}
        moment = self.replica.moment()
        rows: list[Json] = []
        for instance_id in filters.get("instance-id", self.replica.versions):
            if not re.fullmatch("i-[0-9a-f]+", instance_id):
                raise _invalid("A filter with an invalid instance-id was given")
            seen = self.replica.read(instance_id, moment)
            rows += seen.rows if seen else []
        return {"IamInstanceProfileAssociations": rows}

    def associate_iam_instance_profile(self, call: Call) -> Json:
        instance = self._at_rest(self._find(call.params["InstanceId"]))
        if self.checks_profile_first:
            self._profile(call)
        if instance.rows:
            message = f"There is an existing association for instance {instance.id}"
            raise Refused("IncorrectState", message)
        return self._attach(instance, self._profile(call))

    def replace_iam_instance_profile_association(self, call: Call) -> Json:
        instance, row = self._association(call)
        profile = self._profile(call)
        if self._at_rest(instance).state != "running" or row["State"] != "associated":
            message = f"The association {row['AssociationId']} is not the active association"
            raise Refused("IncorrectState", message)
        if row["IamInstanceProfile"]["Arn"] == profile.arn:
            return {"IamInstanceProfileAssociation": row}
        self._retire(instance, row, self.associate_time)
        return self._attach(instance, profile)

    def disassociate_iam_instance_profile(self, call: Call) -> Json:
        instance, row = self._association(call)
        if self._at_rest(instance).state == "stopped":
            instance.rows.remove(row)
            row["State"] = "disassociated"
        else:
            self._retire(instance, row, self.disassociate_time)
        self._publish(instance)
        return {"IamInstanceProfileAssociation": row}

    def create_tags(self, call: Call) -> Json:
        for instance in map(self._find, call.params["Resources"]):
            tags = instance.tags | {tag["Key"]: tag.get("Value", "") for tag in call.params["Tags"]}
            if len(tags) > 50:
                raise Refused("TagLimitExceeded", "The maximum number of Tags has been reached.")
            instance.tags = tags
            self._publish(instance)
        return {}

    def delete_tags(self, call: Call) -> Json:
        for instance in map(self._find, call.params["Resources"]):
            for tag in call.params["Tags"]:
                if tag.get("Value") in {None, instance.tags.get(tag["Key"])}:
                    instance.tags.pop(tag["Key"], None)
            self._publish(instance)
        return {}

    def _find(self, instance_id: str) -> Instance:
        if not re.fullmatch("i-(?!0+$)([0-9a-f]{8}|[0-9a-f]{17})", instance_id):
            message = f"The instance ID '{instance_id}' is malformed"
            raise Refused("InvalidInstanceID.Malformed", message)
        instance = self.instances.get(instance_id)
        if instance is None:
            raise _no_such_instance(instance_id)
        self.replica.seed(instance_id, instance)
        return instance

    def _at_rest(self, instance: Instance) -> Instance:
        if instance.state not in {"running", "stopped"}:
            message = f"The instance '{instance.id}' is not in the 'running' or 'stopped' states."
            raise Refused("IncorrectInstanceState", message)
        return instance

    def _association(self, call: Call) -> tuple[Instance, Json]:
        given = call.params["AssociationId"]
        if given not in self._issued:
            raise _invalid(f"Invalid Id: {given}")
        instance = self._issued[given]
        for row in instance.rows:
            if row["AssociationId"] == given:
                return instance, row
        message = f"An invalid association-id of '{given}' was given"
        raise Refused("InvalidAssociationID.NotFound", message)

    def _profile(self, call: Call) -> InstanceProfile:
        given, now = call.params["IamInstanceProfile"], self._account.now
        form = "ARN" if "Arn" in given else "name"
        value = given.get("Arn") or given["Name"]
        profile = self._iam.profiles.get(last(value).lower())
        if profile and form == "ARN" and profile.arn != value:
            profile = None
        if profile is None or profile.known_to_ec2_at > now:
            raise _invalid(
                f"Value ({value}) for parameter iamInstanceProfile.{form.lower()} is invalid. "
                f"Invalid IAM Instance Profile {form}",
                lag="instance profile unknown to EC2" if profile else "",
            )
        self._account.authorize(call, "iam:PassRole", profile.role)
        if profile.identity_at > now:
            raise Refused(
                "IncorrectState",
                "ResultDetail: { Code=InstanceIdentityProfileNotFound, "
                "Message=InstanceIdentityProfile not found for the key: "
                f"{self._account.number}/{last(value)} }}",
                lag="instance profile unknown to EC2",
            )
        return profile

    def _row(self, instance: Instance, profile: InstanceProfile) -> Json:
        association_id = f"iip-assoc-{self._account.serial():017x}"
        self._issued[association_id] = instance
        return {
            "AssociationId": association_id,
            "InstanceId": instance.id,
            "IamInstanceProfile": {"Arn": profile.arn, "Id": profile.id},
            "State": "associating",
        }

    def _attach(self, instance: Instance, profile: InstanceProfile) -> Json:
        row = self._row(instance, profile)
        instance.rows.append(row)
        self._settle_later(instance, row)
        self._publish(instance)
        return {"IamInstanceProfileAssociation": row}

    def _settle_later(self, instance: Instance, row: Json) -> None:
        def settle() -> None:
            profile = self._iam.profiles.get(last(row["IamInstanceProfile"]["Arn"]).lower())
            assumable = profile and profile.trusts == "ec2.amazonaws.com"
            if row["State"] == "associating" and instance.state == "running" and assumable:
                row["State"] = "associated"
                self._publish(instance)

        self._account.after(self.associate_time, settle)

    def _retire(self, instance: Instance, row: Json, seconds: float) -> None:
        def drop() -> None:
            instance.rows = [other for other in instance.rows if other is not row]
            self._publish(instance)

        row["State"] = "disassociating"
        self._account.after(seconds, drop)

    def _publish(self, instance: Instance) -> None:
        self.replica.publish(instance.id, instance)


def _invalid(message: str, lag: str = "") -> Refused:
    return Refused("InvalidParameterValue", message, lag=lag)


def _no_such_instance(instance_id: str) -> Refused:
    return Refused("InvalidInstanceID.NotFound", f"The instance ID '{instance_id}' does not exist")
