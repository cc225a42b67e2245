"""The scenarios of the instance profile type and of the two RAM types."""

from uuid import uuid4

from cfn_settle.core.arn import name_in
from cfn_settle.core.request import Json
from cfn_settle_tools.selftest import probes
from cfn_settle_tools.selftest.run import Result, Run
from cfn_settle_tools.selftest.templates import arn_of, native, template


def instance_profile(run: Run) -> None:
    instance = run.base["Instance"]

    def attaching(profile: str) -> Json:
        settings = {"InstanceId": instance, "InstanceProfile": run.base[profile]}
        return template(Association=run.resource("InstanceProfileAssociation", **settings))

    def attached() -> list[str]:
        rows = run.account.items(
            "ec2",
            "DescribeIamInstanceProfileAssociations",
            "IamInstanceProfileAssociations",
            Filters=[{"Name": "instance-id", "Values": [instance]}],
        )
        live = (row for row in rows if row["State"] != "disassociated")
        return [name_in(row["IamInstanceProfile"]["Arn"]) for row in live]

    with run.check("Attach an instance profile"):
        stack = run.create("profile", attaching("FirstProfile")).expect("CREATE_COMPLETE")
        run.expect("the instance's profiles", attached, [run.base["FirstProfile"]])

    with run.check("Change the profile"):
        stack.update(attaching("SecondProfile")).expect("UPDATE_COMPLETE")
        run.expect("the instance's profiles", attached, [run.base["SecondProfile"]])

    with run.check("Detach the profile"):
        stack.delete().expect("DELETE_COMPLETE")
        run.expect("the instance's profiles", attached, [])


def accepter(run: Run) -> None:
    account = run.account

    def joining(**settings: str) -> Json:
        return template(Member=run.resource("RamShareAccepter", ResourceShareArn=share, **settings))

    with run.check("Accept a share from the second account"):
        # The shares are empty, because RAM does not let an account leave most others.
        offer = native(
            "RAM::ResourceShare",
            Name=run.prefix,
            AllowExternalPrincipals=True,
            Principals=[account.account],
        )
        sent = run.create("sender-base", template(Offer=offer, Spare=offer), run.sender)
        share = sent.expect("CREATE_COMPLETE").ids["Offer"]
        first = run.create("accepter", joining()).expect("CREATE_COMPLETE")
        run.expect("its membership", lambda: account.is_member(share), True)
        invited = account.invitation(share)

    if not invited:
        why = "The accounts are in one organization, whose shares cannot be left."
        run.record("Leave the share", Result.SKIPPED, why)
        return

    with run.check("Accept a second share, and accept it again"):
        _probe_tokens(run, sent.ids["Spare"])

    with run.check("Stay in the share while a second stack uses it"):
        second = run.create("second-accepter", joining(LeaveOnDelete="Always"))
        second.expect("CREATE_COMPLETE")
        first.delete().expect("DELETE_COMPLETE")
        run.expect("its membership", lambda: account.is_member(share), True)

    with run.check("Leave the share"):
        failure = second.delete().wait().reason("Member")
        left = not account.is_member(share)
        senders = run.pack.parameters["RamSenderAccountIds"]
        run.probe(probes.leave_authorization, failure, left=left, senders=senders)
        run.probe(probes.left_share_unlisted, failure, left=left)
        second.expect("DELETE_COMPLETE")
        run.expect("its membership", lambda: account.is_member(share), False)


def _probe_tokens(run: Run, share: str) -> None:
    """The pack's client token is not known here, so this accepts a share of its own."""
    account = run.account
    run.expect("whether it is invited", lambda: bool(account.invitation(share)), True)
    asked = {"resourceShareInvitationArn": account.invitation(share), "clientToken": str(uuid4())}
    account.call("ram", "AcceptResourceShareInvitation", **asked)
    run.probe(probes.accept_same_token, account, asked)
    run.probe(probes.accept_other_token, account, asked)


def sharing(run: Run) -> Json:
    """The share has no principal, so nobody is given anything."""
    return template(
        Share=native("RAM::ResourceShare", Name=run.prefix),
        Queries=native("Logs::LogGroup"),
        QueryLog=native(
            "Route53Resolver::ResolverQueryLoggingConfig",
            Name=run.prefix,
            DestinationArn=arn_of("Queries"),
        ),
        Shared=run.resource(
            "RamResourceAssociation",
            ResourceShareArn=arn_of("Share"),
            ResourceArn=arn_of("QueryLog"),
        ),
    )


def association(run: Run) -> None:
    account = run.account

    with run.check("Share a Resolver query log config"):
        stack = run.create("sharing", sharing(run))
        widened = bool(run.pack.listed("RamSharingPolicyArns"))
        run.probe(probes.resolver_grants, stack.wait(), "Shared", widened=widened)
        share, resource, _ = stack.expect("CREATE_COMPLETE").ids["Shared"].split("|")
        run.expect(
            "its status", lambda: account.association(share, resource).get("status"), "ASSOCIATED"
        )
        run.probe(probes.associated_twice, account, share, resource)

    with run.check("Unshare the config, and delete it straight after"):
        run.probe(probes.resolver_delete, stack.delete().wait(), "QueryLog")
        stack.expect("DELETE_COMPLETE")
