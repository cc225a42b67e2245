"""Stack operations, in the order and with the events that they have on AWS.

ministack runs one resource at a time, cannot cancel one that waits, sends no Delete after a failed
Create and has no cleanup phase. The handlers' decisions depend on all four.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import replace
from graphlib import TopologicalSorter
from typing import Any

from ministack.services.cloudformation import _stacks, changesets, handlers, stacks

from .providers import may_fail_midway, pause, send
from .state import Json, Resource, Stack, Template

# Takes a logical id, and returns whether it succeeded.
Step = Callable[[str], Coroutine[Any, Any, bool]]

# AWS takes a moment between two phases, and a request's time is given in whole seconds.
_BETWEEN_PHASES = 1
# By stack id. DeleteStack may interrupt a create, and then waits for it to stop.
_busy = defaultdict[str, asyncio.Lock](asyncio.Lock)


def install() -> None:
    handlers._deploy_stack_async = changesets._deploy_stack_async = _deploy
    handlers._delete_stack_async = stacks._delete_stack_async = _delete


async def _deploy(name: str, stack_id: str, body: Json, values: Json, *_: Any, **more: Any) -> None:
    stack, previous = Stack(_stacks[name]), more.get("previous_stack") or {}
    stack.stored.update(_template=body, _resolved_params=values, _cancel_requested=False)
    async with _busy[stack_id]:
        try:
            await Deploy(stack, previous).run()
        except Exception as error:  # AWS would have refused the template, as for a cycle.
            stack.enter("UPDATE_FAILED" if previous else "CREATE_FAILED", str(error))


async def _delete(name: str, stack_id: str, *_: Any, **unused: Any) -> None:
    stack = Stack(_stacks[name])
    stack.enter("DELETE_IN_PROGRESS", "User Initiated")
    await pause(_BETWEEN_PHASES)
    async with _busy[stack_id]:
        if failed := await _remove(stack, stack.template(), stack.resources()):
            stack.enter("DELETE_FAILED", _failed_to("delete", failed))
        else:
            stack.publish([], {})
            stack.enter("DELETE_COMPLETE")


class Deploy:
    """A create, or an update of the stack that was stored as `previous`."""

    def __init__(self, stack: Stack, previous: Json) -> None:
        self._stack = stack
        self._previous = previous
        self._new = stack.template()
        self._old = Template(stack, previous)
        self._before = stack.resources()
        self._changed: set[str] = set()

    async def run(self) -> None:
        await pause(_BETWEEN_PHASES)
        try:
            await self._apply_all()
        except Exception as error:
            if self._stack.status != "DELETE_IN_PROGRESS":
                await self._roll_back(str(error))
            return
        if self._previous:
            await self._finish("UPDATE", self._old, self._before)
        else:
            self._stack.enter("CREATE_COMPLETE")

    async def _apply_all(self) -> None:
        types = {name: declared["Type"] for name, declared in self._new.resources.items()}
        if retyped := [n for n, old in self._before.items() if types.get(n, old.type) != old.type]:
            raise ValueError(f"Update of resource type is not permitted: [{', '.join(retyped)}].")
        failed = await _in_order(self._new.needs, self._apply, self._stack.is_cancelled)
        if self._stack.is_cancelled():
            raise ValueError("User Initiated")
        if failed:
            raise ValueError(
                _failed_to("update" if failed[0] in self._before else "create", failed)
            )
        self._new.publish_outputs()

    async def _apply(self, name: str) -> bool:
        old = self._before.get(name)
        verb, earlier = ("UPDATE", self._old.tagged(old)) if old else ("CREATE", None)
        resource = replace(old) if old else Resource(name, self._new.resources[name]["Type"])
        try:
            resource.properties = self._new.properties(name)
        except Exception as error:
            self._stack.record(resource, f"{verb}_FAILED", str(error))
            return False
        if (wanted := self._new.tagged(resource)) == earlier:
            return True
        self._changed.add(name)
        return await send(self._stack, verb, resource, wanted, earlier)

    async def _roll_back(self, reason: str) -> None:
        stack, made = self._stack, self._stack.resources()
        stack.stored.update(self._previous, _resources=stack.records)
        await pause(_BETWEEN_PHASES)
        stack.enter(f"{'UPDATE_' if self._previous else ''}ROLLBACK_IN_PROGRESS", reason)
        await pause(_BETWEEN_PHASES)
        if failed := await _in_order(self._old.needs, lambda name: self._restore(made[name])):
            stack.enter("UPDATE_ROLLBACK_FAILED", _failed_to("update", failed))
        elif self._previous:
            await self._finish("UPDATE_ROLLBACK", self._new, made)
        elif failed := await _remove(stack, self._new, made):
            stack.enter("ROLLBACK_FAILED", _failed_to("delete", failed))
        else:
            stack.enter("ROLLBACK_COMPLETE")

    async def _restore(self, made: Resource) -> bool:
        if made.name not in self._changed:
            return True
        old = self._before[made.name]
        if made.id != old.id or (made.status == "UPDATE_FAILED" and not may_fail_midway(made)):
            self._stack.record(old, "UPDATE_COMPLETE")
            return True
        return await send(self._stack, "UPDATE", old, self._old.tagged(old), self._new.tagged(made))

    async def _finish(self, phase: str, template: Template, earlier: dict[str, Resource]) -> None:
        """Deletes those of `earlier` that the stack has replaced or no longer declares. One that
        cannot be deleted leaves the stack all the same."""
        stack, declared = self._stack, self._stack.template().resources
        stack.enter(f"{phase}_COMPLETE_CLEANUP_IN_PROGRESS")
        await pause(_BETWEEN_PHASES)
        obsolete = {
            n: old for n, old in earlier.items() if n not in declared or stack.replaced(old)
        }
        await _remove(stack, template, obsolete)
        for name in stack.records.keys() - declared:
            del stack.records[name]
        stack.enter(f"{phase}_COMPLETE")


async def _remove(stack: Stack, template: Template, resources: dict[str, Resource]) -> list[str]:
    """Deletes resources that `template` made, dependents first. Returns those that failed."""

    async def remove(name: str) -> bool:
        if not (resource := resources.get(name)):
            return True
        if _is_retained(stack, template, resource):
            stack.record(resource, "DELETE_SKIPPED")
        elif not resource.id:
            stack.record(resource, "DELETE_COMPLETE")
        else:
            return await send(stack, "DELETE", resource, resource.properties)
        return True

    needs = {name: set[str]() for name in resources} | template.needs
    dependents = {name: {other for other in needs if name in needs[other]} for name in needs}
    return await _in_order(dependents, remove)


def _is_retained(stack: Stack, template: Template, resource: Resource) -> bool:
    if "ROLLBACK" in stack.status:
        return template.policy(resource.name, "DeletionPolicy") == "Retain"
    if stack.replaced(resource):
        return stack.template().policy(resource.name, "UpdateReplacePolicy") == "Retain"
    return template.policy(resource.name, "DeletionPolicy") in {"Retain", "RetainExceptOnCreate"}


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
    while not (cancelled and (failed or cancelled())):
        running |= {asyncio.create_task(step(name)): name for name in sorted(order.get_ready())}
        if not running:
            break
        done, _ = await asyncio.wait(running, timeout=0.05, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            name = running.pop(task)
            if task.result():
                order.done(name)
            else:
                failed.append(name)
    for task in running:
        task.cancel()
    await asyncio.gather(*running, return_exceptions=True)
    return failed


def _failed_to(verb: str, names: list[str]) -> str:
    return f"The following resource(s) failed to {verb}: [{', '.join(sorted(names))}]."
