"""The world that the requests in events/ refer to, and a way to deliver them as they stand."""

import json

from cfn_settle_tools.catalog import short_name
from cfn_settle_tools.local_aws.ec2 import Instance
from cfn_settle_tools.local_aws.ram import Share
from tests.simulation.protocol import Exchange
from tests.simulation.records import StackRecord
from tests.support import ROOT, TGW


def load(name):
    return json.loads((ROOT / "events" / f"{name}.json").read_text())


class Samples:
    def __init__(self, cloud):
        self.cloud = cloud
        aws, event = cloud.aws, load("ram-resource-association-create")
        self.stack_id = event["StackId"]
        record = StackRecord(self.stack_id, "UPDATE_IN_PROGRESS", aws.account.now - 3600)
        cloud.records.stacks[self.stack_id] = record

        self.instance = Instance("i-0123456789abcdef0")
        aws.ec2.instances.add(self.instance.id, self.instance)
        offered = load("ram-share-accepter-create")["ResourceProperties"]["ResourceShareArn"]
        self.offered = aws.ram.shares.add(offered, Share(offered, resources=[TGW]))
        aws.ram.invite(self.offered)
        owned, self.config = (
            event["ResourceProperties"][k] for k in ("ResourceShareArn", "ResourceArn")
        )
        self.owned = aws.ram.shares.add(owned, Share(owned))
        aws.resolver.share_status[self.config.split("/")[1]] = "NOT_SHARED"

    def deliver(self, event, *, succeeds=True):
        cloud, function = self.cloud, f"{short_name(event['ResourceType'])}Function"
        exchange = Exchange(function, event, cloud.timeline.time(), 3600)
        cloud.exchanges["/" + event["ResponseURL"].split("/", 3)[3]] = exchange
        cloud.redeliver(exchange, after=1)
        cloud.settle()
        [answer] = exchange.answers
        assert answer.succeeded == succeeds, answer.reason
        return answer
