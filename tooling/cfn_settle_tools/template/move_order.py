"""The deploys that take the steps of a move out of order."""

from typing import NamedTuple

from cfn_settle.core.decision import Row, always, decide
from cfn_settle.ecs_service import EcsService
from cfn_settle_tools.template import moves, pack
from cfn_settle_tools.template.verdict import Action, Verdict
from cfn_settle_tools.template.versions import Before


class _Stage(NamedTuple):
    """What one template has of a service."""

    native: bool
    custom: bool
    adopts: bool
    moved_from: bool


class _Step(NamedTuple):
    old: _Stage
    new: _Stage
    native_id: str

    def skips_adopt(self) -> bool:
        has_only_native = self.old.native and not self.old.custom
        return has_only_native and self.new.moved_from and not self.new.adopts

    def recreates_native(self) -> bool:
        """The native resource comes back to a stack that has finished the move."""
        return self.old.custom and not self.old.native and self.new.native


_WAY_BACK = "To go back, start with `cfn-settle migrate native --stage import`."
# A row's verdict is the property that decides it, if any.
_MISSTEPS: tuple[Row[_Step, tuple[str, ...] | None], ...] = (
    Row(
        "skips-adopt",
        _Step.skips_adopt,
        ("MovedFrom",),
        "The stack still has the native service {native_id}, so this would make a second one. "
        "Deploy the template of `cfn-settle migrate adopt` first.",
    ),
    Row(
        "back-to-adopt",
        lambda step: step.recreates_native() and step.new.adopts and not step.old.adopts,
        ("AdoptFrom",),
        "This stack has finished the move, so {native_id} would be a second service, which "
        f"AdoptFrom may not name. Keep the finished template. {_WAY_BACK}",
    ),
    Row(
        "back-to-native",
        lambda step: step.recreates_native() and not step.new.custom,
        (),
        "Do not deploy this: nothing will stop it. CloudFormation creates {native_id} as a new "
        f"service, and the one that is running leaves the stack. {_WAY_BACK}",
    ),
    Row(
        "import-as-update",
        lambda step: step.recreates_native() and not step.new.adopts,
        (),
        "Deploy this only as an import, with the commands of `cfn-settle migrate native --stage "
        "import`. An update creates {native_id} as a second service.",
    ),
    Row("in-order", always, None, ""),
)


def native_of(logical_id: str, *sides: Before) -> str:
    """The native service, in either template, that a resource of ours is the successor of."""
    for side in reversed(sides):
        resource = side.definition(logical_id)
        moved_from = side.written(logical_id).get("MovedFrom")
        native = pack.adopt_from_ref(resource) or moves.native_id(logical_id, moved_from)
        if pack.kind_of(resource) is EcsService and any(_is_native(native, s) for s in sides):
            return native
    return ""


def misstep(logical_id: str, before: Before, after: Before) -> Verdict | None:
    native = native_of(logical_id, before, after)
    if not native or native == logical_id:
        return None
    old, new = (_stage(logical_id, native, side) for side in (before, after))
    _, because, why = decide(_MISSTEPS, _Step(old, new, native))
    return None if because is None else Verdict(Action.REFUSED, because, why)


def is_spared(native: str, before: Before, after: Before) -> bool:
    """Whether a native service stays, as the Create of its successor fails the update."""
    return any(
        native_of(name, before, after) == native and misstep(name, before, after)
        for name in pack.of_type(after.template, EcsService.type_name)
    )


def _stage(logical_id: str, native: str, side: Before) -> _Stage:
    custom = side.exists(logical_id) is True
    return _Stage(
        native=_is_native(native, side) and side.exists(native) is True,
        custom=custom,
        adopts=custom and bool(side.setting(logical_id, "AdoptFrom")),
        moved_from=custom and bool(side.setting(logical_id, "MovedFrom")),
    )


def _is_native(logical_id: str, side: Before) -> bool:
    return side.definition(logical_id).get("Type") == EcsService.native_type
