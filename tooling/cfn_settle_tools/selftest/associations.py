"""The scenarios of the instance profile type and of the two RAM types."""

from functools import partial
from uuid import uuid4

from cfn_settle.core.arn import name_in
from cfn_settle.core.request import Json
from cfn_settle_tools.selftest import probes
from cfn_settle_tools.selftest.run import Check, Result, Run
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
        stack = run.create("profile", attaching("FirstProfile"))
        stack.wait().expect("CREATE_COMPLETE")
        run.expect("the instance's profiles", attached, [run.base["FirstProfile"]])

    with run.check("Change the profile"):
        stack.update(attaching("SecondProfile")).wait().expect("UPDATE_COMPLETE")
        run.expect("the instance's profiles", attached, [run.base["SecondProfile"]])

    with run.check("Detach the profile"):
        stack.delete().wait().expect("DELETE_COMPLETE")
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
        sent.wait().expect("CREATE_COMPLETE")
        share = sent.ids["Offer"]
        first = run.create("accepter", joining())
        first.wait().expect("CREATE_COMPLETE")
        run.expect("its membership", lambda: account.is_member(share), True)
        invited = account.invitation(share)

    if not invited:
        why = "The accounts are in one organization, whose shares cannot be left."
        run.record(Check("Leave the share", Result.SKIPPED, detail=why))
        return

    with run.check("Accept a second share, and accept it again"):
        _probe_tokens(run, sent.ids["Spare"])

    with run.check("Stay in the share while a second stack uses it"):
        second = run.create("second-accepter", joining(LeaveOnDelete="Always"))
        second.wait().expect("CREATE_COMPLETE")
        first.delete().wait().expect("DELETE_COMPLETE")
        run.expect("its membership", lambda: account.is_member(share), True)

    with run.check("Leave the share"):
        deletion = second.delete().wait()
        failure, left = deletion.reason("Member"), not account.is_member(share)
        senders = run.pack.parameters["RamSenderAccountIds"]
        authorized = partial(probes.leave_authorization, failure, left=left, senders=senders)
        run.probe("leave-authorization", authorized)
        run.probe("left-share-unlisted", lambda: probes.left_share_unlisted(failure, left=left))
        deletion.expect("DELETE_COMPLETE")
        run.expect("its membership", lambda: account.is_member(share), False)


def _probe_tokens(run: Run, share: str) -> None:
    """The pack's client token is not known here, so this accepts a share of its own."""
    account, token = run.account, str(uuid4())
    run.expect("whether it is invited", lambda: bool(account.invitation(share)), True)
    invitation = account.invitation(share)
    asked = {"resourceShareInvitationArn": invitation, "clientToken": token}
    account.call("ram", "AcceptResourceShareInvitation", **asked)
    again = partial(probes.accept_again, account, invitation)
    run.probe("accept-same-token", lambda: again(token, works=True))
    run.probe("accept-other-token", lambda: again(str(uuid4()), works=False))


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
        created, widened = stack.wait(), bool(run.pack.parameters.get("RamSharingPolicyArns"))
        run.probe(
            "resolver-grants", lambda: probes.resolver_grants(created, "Shared", widened=widened)
        )
        created.expect("CREATE_COMPLETE")
        share, resource, _ = stack.ids["Shared"].split("|")
        run.expect(
            "its status", lambda: account.association(share, resource).get("status"), "ASSOCIATED"
        )
        run.probe("associated-twice", lambda: probes.associated_twice(account, share, resource))

    with run.check("Unshare the config, and delete it straight after"):
        deletion = stack.delete().wait()
        run.probe("resolver-delete", lambda: probes.resolver_delete(deletion, "QueryLog"))
        deletion.expect("DELETE_COMPLETE")
