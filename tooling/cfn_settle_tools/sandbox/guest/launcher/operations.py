"""Stack operations, in the order and with the events that they have on AWS.

ministack runs one resource at a time, cannot cancel one that waits, sends no Delete after a failed
Create and has no cleanup phase. The handlers' decisions depend on all four.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

from ministack.services.cloudformation import _stacks, changesets, handlers, stacks

from .providers import may_fail_midway, pause, send
from .state import Json, Resource, Stack, Template

# Each takes a logical id. A step returns whether it succeeded.
Step = Callable[[str], Coroutine[Any, Any, bool]]
Policy = Callable[[str], str]

# AWS takes a moment between two phases, and a request's time is given in whole seconds.
_BETWEEN_PHASES = 1
# By stack id. DeleteStack may interrupt a create, and then waits for it to stop.
_busy = defaultdict[str, asyncio.Lock](asyncio.Lock)


def install() -> None:
    handlers._deploy_stack_async = changesets._deploy_stack_async = _deploy
    handlers._delete_stack_async = stacks._delete_stack_async = _delete


async def _deploy(name: str, stack_id: str, body: Json, values: Json, *_: Any, **more: Any) -> None:
    stack = Stack(_stacks[name])
    stack.stored.update(_template=body, _resolved_params=values, _cancel_requested=False)
    async with _busy[stack_id]:
        await Deploy(stack, more.get("previous_stack") or {}).run()


async def _delete(name: str, stack_id: str, *_: Any, **unused: Any) -> None:
    stack = Stack(_stacks[name])
    stack.enter("DELETE_IN_PROGRESS", "User Initiated")
    await pause(_BETWEEN_PHASES)
    async with _busy[stack_id]:
        template = Template(stack, stack.stored)
        if failure := await _remove(stack, template, stack.resources(), template.policy):
            stack.enter("DELETE_FAILED", failure)
        else:
            stack.publish([], {})
            stack.enter("DELETE_COMPLETE")


class Deploy:
    """A create, or an update of the stack that was stored as `previous`."""

    def __init__(self, stack: Stack, previous: Json) -> None:
        self._stack = stack
        self._previous = previous
        self._new = Template(stack, stack.stored)
        self._old = Template(stack, previous)
        self._before = stack.resources()
        self._changed: set[str] = set()

    async def run(self) -> None:
        stack, verb = self._stack, "UPDATE" if self._previous else "CREATE"
        await pause(_BETWEEN_PHASES)
        try:
            await self._apply_all()
        except CycleError as error:
            stack.enter(f"{verb}_FAILED", f"Circular dependency between resources: {error.args[1]}")
        except Exception as error:
            if stack.stored["StackStatus"] != "DELETE_IN_PROGRESS":
                await self._roll_back(str(error))
        else:
            if self._previous:
                await self._clean_up("UPDATE", self._old, self._before, self._cleanup_policy)
            stack.enter(f"{verb}_COMPLETE")

    async def _apply_all(self) -> None:
        declared, before = self._new.resources, self._before
        if retyped := [
            n for n in before if n in declared and before[n].type != declared[n]["Type"]
        ]:
            raise ValueError(f"Update of resource type is not permitted: [{', '.join(retyped)}].")
        failed = await _in_order(self._new.needs, self._apply, self._is_cancelled)
        if self._is_cancelled():
            raise ValueError("User Initiated")
        if failed:
            raise ValueError(_failed_to("update" if failed[0] in before else "create", failed))
        self._new.publish_outputs()

    def _is_cancelled(self) -> bool:
        stored = self._stack.stored
        return bool(stored["_cancel_requested"] or stored["StackStatus"] == "DELETE_IN_PROGRESS")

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

    def _cleanup_policy(self, name: str) -> str:
        if name in self._new.resources:
            return self._new.policy(name, "UpdateReplacePolicy")
        return self._old.policy(name)

    async def _roll_back(self, reason: str) -> None:
        stack, made = self._stack, self._stack.resources()
        phase = "UPDATE_ROLLBACK" if self._previous else "ROLLBACK"
        stack.stored.update(self._previous, _resources=stack.records)
        await pause(_BETWEEN_PHASES)
        stack.enter(f"{phase}_IN_PROGRESS", reason)
        await pause(_BETWEEN_PHASES)
        if not self._previous:
            failure = await _remove(stack, self._new, made, self._rollback_policy)
        elif not (failure := _failed_to("update", await _in_order(self._old.needs, self._restore))):
            await self._clean_up(phase, self._new, made, self._rollback_policy)
        stack.enter(f"{phase}_FAILED" if failure else f"{phase}_COMPLETE", failure)

    async def _restore(self, name: str) -> bool:
        if name not in self._changed:
            return True
        old, made = self._before[name], self._stack.resources()[name]
        if made.id != old.id or (made.status == "UPDATE_FAILED" and not may_fail_midway(made)):
            self._stack.record(old, "UPDATE_COMPLETE")
            return True
        return await send(self._stack, "UPDATE", old, self._old.tagged(old), self._new.tagged(made))

    def _rollback_policy(self, name: str) -> str:
        return self._new.policy(name).replace("RetainExceptOnCreate", "Delete")

    async def _clean_up(
        self, phase: str, template: Template, earlier: dict[str, Resource], policy: Policy
    ) -> None:
        """Deletes what `template` made, and the stack has since replaced or stopped declaring.
        A resource that cannot be deleted leaves the stack all the same."""
        stack = self._stack
        declared = Template(stack, stack.stored).resources
        current = {name: stack.records[name]["PhysicalResourceId"] for name in declared}
        obsolete = {name: each for name, each in earlier.items() if current.get(name) != each.id}
        stack.enter(f"{phase}_COMPLETE_CLEANUP_IN_PROGRESS")
        await pause(_BETWEEN_PHASES)
        await _remove(stack, template, obsolete, policy)
        for name in stack.records.keys() - declared:
            del stack.records[name]


async def _remove(
    stack: Stack, template: Template, resources: dict[str, Resource], policy: Policy
) -> str:
    """Deletes dependents first. Returns why it failed, if it did."""

    async def remove(name: str) -> bool:
        if not (resource := resources.get(name)):
            return True
        if (retained := policy(name).startswith("Retain")) or not resource.id:
            stack.record(resource, "DELETE_SKIPPED" if retained else "DELETE_COMPLETE")
            return True
        return await send(stack, "DELETE", resource, resource.properties)

    needs = {name: set[str]() for name in resources} | template.needs
    dependents = {name: {other for other in needs if name in needs[other]} for name in needs}
    return _failed_to("delete", await _in_order(dependents, remove))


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
    listed = ", ".join(sorted(names))
    return listed and f"The following resource(s) failed to {verb}: [{listed}]."
