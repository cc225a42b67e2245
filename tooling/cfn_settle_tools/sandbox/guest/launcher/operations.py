"""Stack operations, in the order and with the events that they have on AWS.

ministack runs one resource at a time, cannot cancel one that waits, sends no Delete after a failed
Create and has no cleanup phase. The handlers' decisions depend on all four.
"""

import asyncio
import uuid
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

from ministack.services.cloudformation import _exports, _stacks, changesets, handlers, stacks

from . import providers
from .providers import Request, pause
from .state import Json, Resource, StackState, Template

Step = Callable[[str], Coroutine[Any, Any, bool]]

_RETAINING = {"Retain", "RetainExceptOnCreate"}
# AWS takes a moment between two phases, and a request's time is given in whole seconds.
_BETWEEN_PHASES = 1


def install() -> None:
    handlers._deploy_stack_async = changesets._deploy_stack_async = _deploy
    handlers._delete_stack_async = stacks._delete_stack_async = _delete


async def _deploy(
    name: str,
    stack_id: str,
    body: Json,
    parameters: Json,
    disable_rollback: bool,
    tags: list[Json],
    previous_stack: Json | None = None,
    retain_except_on_create: bool = False,
    **unused: object,
) -> None:
    stack, previous = StackState(_stacks[name]), previous_stack or {}
    stack.stored.update(_template=body, _resolved_params=parameters, _cancel_requested=False)
    deploy = Deploy(stack, _template(stack, stack.stored), _template(stack, previous))
    verb = "UPDATE" if previous else "CREATE"
    stack.stored["_busy"] = True
    try:
        if not (failure := await deploy.apply()):
            await deploy.finish(verb)
        elif stack.status == "DELETE_IN_PROGRESS":
            return
        elif disable_rollback:
            stack.enter(f"{verb}_FAILED", failure)
        else:
            stack.stored.update({k: v for k, v in previous.items() if k != "_resources"})
            await deploy.roll_back(verb, failure, retain_except_on_create)
    except CycleError as error:
        stack.enter(f"{verb}_FAILED", f"Circular dependency between resources: {error.args[1]}")
    finally:
        stack.stored["_busy"] = False


async def _delete(
    name: str, stack_id: str, retain: frozenset[str] = frozenset(), **unused: object
) -> None:
    stack = StackState(_stacks[name])
    stack.enter("DELETE_IN_PROGRESS", "User Initiated")
    await pause(_BETWEEN_PHASES)
    while stack.stored.get("_busy"):
        await pause(_BETWEEN_PHASES)
    template, held = _template(stack, stack.stored), stack.resources()
    kept = {name for name in held if template.policy(name, "DeletionPolicy") in _RETAINING}
    if failed := await _remove(stack, template, held, kept | retain):
        stack.enter("DELETE_FAILED", _failed_to("delete", failed))
    else:
        _publish(stack, [], {})
        stack.enter("DELETE_COMPLETE")


class Deploy:
    """A create or an update. For a create, `old` is an empty template."""

    def __init__(self, stack: StackState, new: Template, old: Template) -> None:
        self._stack = stack
        self._new = new
        self._old = old
        self._before = stack.resources()
        self._changed: set[str] = set()

    async def apply(self) -> str:
        """Returns why it failed, if it did."""
        stack = self._stack
        await pause(_BETWEEN_PHASES)
        kept = (old for old in self._before.values() if old.name in self._new.needs)
        if retyped := [old.name for old in kept if old.type != self._new.declare(old.name).type]:
            return f"Update of resource type is not permitted: [{', '.join(retyped)}]."
        failed = await _in_order(self._new.needs, self._apply, lambda: stack.is_cancelled)
        if stack.is_cancelled:
            return "User Initiated"
        if failed:
            return _failed_to("update" if failed[0] in self._before else "create", failed)
        try:
            _publish(stack, *self._new.outputs())
        except Exception as error:
            return str(error)
        return ""

    async def finish(self, verb: str) -> None:
        if verb == "UPDATE":
            self._stack.enter("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS")
            current = self._stack.resources()
            current = {name: current[name] for name in self._new.needs}
            obsolete = _obsolete(self._before, current)
            kept = {name for name in obsolete if self._cleanup_policy(name) in _RETAINING}
            await self._clean_up(self._old, obsolete, kept, current)
        self._stack.enter(f"{verb}_COMPLETE")

    async def roll_back(self, verb: str, reason: str, retain_except_on_create: bool) -> None:
        stack, made = self._stack, self._stack.resources()
        phase = "UPDATE_ROLLBACK" if verb == "UPDATE" else "ROLLBACK"
        await pause(_BETWEEN_PHASES)
        stack.enter(f"{phase}_IN_PROGRESS", reason)
        await pause(_BETWEEN_PHASES)
        if failed := await _in_order(self._old.needs, lambda name: self._restore(made[name])):
            stack.enter(f"{phase}_FAILED", _failed_to("update", failed))
            return
        obsolete = _obsolete(made, self._before)
        retained = (n for n in obsolete if self._new.policy(n, "DeletionPolicy") == "Retain")
        kept = set() if retain_except_on_create else set(retained)
        if verb == "UPDATE":
            stack.enter("UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS")
            await self._clean_up(self._new, obsolete, kept, self._before)
        elif failed := await _remove(stack, self._new, obsolete, kept):
            stack.enter("ROLLBACK_FAILED", _failed_to("delete", failed))
            return
        stack.enter(f"{phase}_COMPLETE")

    async def _apply(self, name: str) -> bool:
        old = self._before.get(name)
        resource = replace(old) if old else self._new.declare(name)
        try:
            resource.properties = self._new.properties(name)
        except Exception as error:
            self._stack.record(resource, "UPDATE_FAILED" if old else "CREATE_FAILED", str(error))
            return False
        if old and self._old.tagged(old) == self._new.tagged(resource):
            return True
        self._changed.add(name)
        return await self._put(resource, self._new, self._old.tagged(old) if old else None)

    async def _restore(self, made: Resource) -> bool:
        if made.name not in self._changed:
            return True
        old = self._before[made.name]
        failed = self._stack.records[made.name]["ResourceStatus"] == "UPDATE_FAILED"
        if made.id != old.id or (failed and not providers.may_fail_midway(made)):
            self._stack.record(old, "UPDATE_COMPLETE")
            return True
        return await self._put(replace(old), self._old, self._new.tagged(made))

    async def _put(self, resource: Resource, template: Template, old: Json | None) -> bool:
        stack, verb = self._stack, "CREATE" if old is None else "UPDATE"

        def initiated(physical_id: str) -> None:
            if physical_id != resource.id:
                resource.id = physical_id
                stack.record(resource, f"{verb}_IN_PROGRESS", "Resource creation Initiated")

        stack.record(resource, f"{verb}_IN_PROGRESS")
        new = template.tagged(resource)
        request = Request("Create" if old is None else "Update", stack, resource, new, old)
        try:
            await providers.send(replace(request, initiated=initiated))
        except (Exception, asyncio.CancelledError) as error:
            if providers.is_custom(resource) and not resource.id:
                resource.id = f"{stack.name}-{resource.name}-{uuid.uuid4().hex[:12].upper()}"
            cancelled = f"Resource {'creation' if old is None else 'update'} cancelled"
            stack.record(resource, f"{verb}_FAILED", str(error) or cancelled)
            return False
        stack.record(resource, f"{verb}_COMPLETE")
        return True

    def _cleanup_policy(self, name: str) -> str:
        if name in self._new.needs:
            return self._new.policy(name, "UpdateReplacePolicy")
        return self._old.policy(name, "DeletionPolicy")

    async def _clean_up(
        self,
        template: Template,
        obsolete: dict[str, Resource],
        kept: set[str],
        current: dict[str, Resource],
    ) -> None:
        """A resource that the cleanup cannot delete leaves the stack all the same."""
        await pause(_BETWEEN_PHASES)
        await _remove(self._stack, template, obsolete, kept)
        for name in self._stack.records.keys() - current.keys():
            del self._stack.records[name]


async def _remove(
    stack: StackState, template: Template, resources: dict[str, Resource], kept: set[str]
) -> list[str]:
    """Deletes dependents first. Returns the names of those that could not be deleted."""

    async def remove(name: str) -> bool:
        if not (resource := resources.get(name)):
            return True
        is_current = stack.records[name]["PhysicalResourceId"] == resource.id
        note = stack.record if is_current else stack.event
        if name in kept:
            note(resource, "DELETE_SKIPPED")
            return True
        try:
            if resource.id:
                note(resource, "DELETE_IN_PROGRESS")
                await providers.send(Request("Delete", stack, resource, resource.properties))
        except Exception as error:
            note(resource, "DELETE_FAILED", str(error))
            return False
        note(resource, "DELETE_COMPLETE")
        return True

    needs = {name: set[str]() for name in resources} | template.needs
    dependents = {name: {other for other in needs if name in needs[other]} for name in needs}
    return await _in_order(dependents, remove)


async def _in_order(
    needs: Mapping[str, set[str]], step: Step, cancelled: Callable[[], bool] | None = None
) -> list[str]:
    """Starts each step once those that it needs have succeeded. Returns those that failed.

    A phase that can be `cancelled` also cancels the steps under way when one fails.
    """
    order = TopologicalSorter(needs)
    order.prepare()
    running: dict[asyncio.Task[bool], str] = {}
    failed: list[str] = []
    while True:
        if cancelled and (failed or cancelled()):
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)
            return failed
        running |= {asyncio.create_task(step(name)): name for name in sorted(order.get_ready())}
        if not running:
            return failed
        done, _ = await asyncio.wait(running, timeout=0.05, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            name = running.pop(task)
            if task.result():
                order.done(name)
            else:
                failed.append(name)


def _template(stack: StackState, stored: Json) -> Template:
    body, parameters = stored.get("_template") or {}, stored.get("_resolved_params") or {}
    return Template(stack, body, parameters, stored.get("Tags") or [])


def _obsolete(earlier: dict[str, Resource], current: dict[str, Resource]) -> dict[str, Resource]:
    return {
        name: resource
        for name, resource in earlier.items()
        if name not in current or current[name].id != resource.id
    }


def _publish(stack: StackState, outputs: list[Json], exports: Json) -> None:
    for output in stack.stored.get("Outputs", []):
        _exports.pop(output.get("ExportName"), None)
    _exports.update(exports)
    stack.stored["Outputs"] = outputs


def _failed_to(verb: str, names: list[str]) -> str:
    return f"The following resource(s) failed to {verb}: [{', '.join(sorted(names))}]."
