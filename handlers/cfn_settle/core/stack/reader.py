"""The calls to CloudFormation."""

from collections.abc import Callable
from functools import partial

from cfn_settle.core.aws import paged
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json
from cfn_settle.core.stack.records import Record, Summary


class StackReader:
    """A stack or a resource that does not exist reads as empty. With `on_denial`, so does one
    that may not be read."""

    def __init__(
        self, call: Callable[..., Json], on_denial: Callable[[AwsError], None] | None = None
    ) -> None:
        self._call = call
        self._on_denial = on_denial

    def record(self, stack_id: str, logical_id: str) -> Record | None:
        found = self._read(
            "DescribeStackResource", StackName=stack_id, LogicalResourceId=logical_id
        )
        return Record.of(found["StackResourceDetail"]) if found else None

    def summary(self, stack_id: str) -> Summary | None:
        found = self._read("DescribeStacks", StackName=stack_id).get("Stacks")
        return Summary.of(found[0]) if found else None

    def status(self, stack_id: str) -> str:
        summary = self.summary(stack_id)
        return summary.status if summary else ""

    def events(self, stack_id: str, token: str = "") -> tuple[list[Record], str]:
        """One page, newest first, and the token of the next."""
        asked = {"NextToken": token} if token else {}
        page = self._read("DescribeStackEvents", StackName=stack_id, **asked)
        return [Record.of(row) for row in page.get("StackEvents", [])], page.get("NextToken", "")

    def resources(self, stack_id: str) -> list[Record]:
        read = partial(self._read, "ListStackResources", StackName=stack_id)
        return [Record.of(row) for row in paged(read, "StackResourceSummaries")]

    def holders(self, physical_id: str) -> list[Record]:
        """The resources that have this id, in one stack of this region: AWS gives no more."""
        found = self._read("DescribeStackResources", PhysicalResourceId=physical_id)
        records = [Record.of(row) for row in found.get("StackResources", [])]
        # Only the stack's first 100 resources are listed, so the holder may not be among them.
        return [record for record in records if record.physical_id == physical_id] or records

    def manager_of(self, physical_id: str, besides: tuple[str, str]) -> str | None:
        """The stack in which a resource has this id, `besides` one stack id and logical id."""
        for record in self.holders(physical_id):
            if not record.dropped and (record.stack_id, record.logical_id) != besides:
                return record.stack_id
        return None

    def _read(self, operation: str, **params: str) -> Json:
        try:
            return self._call(operation, **params)
        except AwsError as error:
            if error.code == "ValidationError" and "does not exist" in error.message:
                return {}
            if error.transient or self._on_denial is None:
                raise
            self._on_denial(error)
            return {}
