"""Scheduling under xdist. Every use of xdist's private names is in this file.

Items go out in the plan's order, in which each comes after all that it needs, and a worker waits
for an item's brief before it starts. So the earliest unfinished item is always at the head of some
worker's queue, and the run cannot deadlock. Items of a dead worker go only to its replacement,
because any other worker may already be waiting for them.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pytest

from pytest_simgate.plugin import CHANNEL
from pytest_simgate.plugin.controller import Controller
from pytest_simgate.plugin.ledger import Ledger
from pytest_simgate.plugin.plan import Plan
from pytest_simgate.results import provenance

_QUEUE_LENGTH = 2  # a worker starts an item only once it knows the next
_DEATHS_IN_A_ROW = 25
Node = Any  # xdist's WorkerController
Machine = tuple[str, ...]  # CPU and graphics driver


def admit_worker(node: Node, sent: str) -> None:
    """Take over scheduling at the first worker's plan, and refuse a worker that differs."""
    config, plan = node.config, Plan.loads(sent)
    session = config.pluginmanager.getplugin("dsession")
    if config.option.dist == "each":
        raise pytest.UsageError("simgate: --dist each would run every case twice: use --dist load")
    if not isinstance(session.sched, Scheduler):
        session.sched = Scheduler(session, Controller.start(config, plan).ledger)
        config.pluginmanager.register(session.sched, "simgate-scheduler")
    first = session.sched.ledger.plan
    keys = [key for key in provenance.MUST_MATCH if key not in provenance.MACHINE_TYPE]
    changed = provenance.differences(first.provenance, plan.provenance, keys)
    if (first.designs, first.steps) != (plan.designs, plan.steps):
        changed.append("design: it collected other cases or gates (are the seeds random?)")
    if changed:
        raise pytest.UsageError(
            f"simgate: worker {node.gateway.id} differs from the first, so its episodes would not "
            "pair. Give every worker the same code and versions:\n  " + "\n  ".join(changed)
        )
    session.sched.note_machine(node, plan)


class Scheduler:
    def __init__(self, session: Any, ledger: Ledger) -> None:
        self.ledger = ledger
        self.config = session.config  # other plugins read this of any scheduler
        self._session = session
        self._replaced = session.sched
        self._steps = {step.id: step for step in ledger.plan.steps}
        self._queues: dict[Node, deque[int]] = {node: deque() for node in session.sched.nodes}
        self._collected: set[Node] = set()
        self._fresh: list[Node] = []
        self._ids: Sequence[str] = ()
        self._pending: deque[list[int]] = deque()
        self._machines: dict[Node, Machine] = {}
        self._seed_homes: dict[int, Machine] = {}
        self._last_lost: Machine = ()
        self._set_aside: dict[Machine, deque[list[int]]] = defaultdict(deque)
        self._orphans: dict[Machine, list[int]] = defaultdict(list)
        self._unbriefed: dict[int, Node] = {}
        self._stopping = False
        # xdist allows a few deaths in all. One costs a single case, so only a run of them counts.
        self._forgives_deaths = self.config.option.maxworkerrestart is None
        if self._forgives_deaths:
            session._max_worker_restart = max(session._max_worker_restart or 0, _DEATHS_IN_A_ROW)

    @property
    def nodes(self) -> list[Node]:
        return list(self._queues)

    @property
    def collection_is_completed(self) -> bool:
        return bool(self._collected)

    @property
    def has_pending(self) -> bool:
        return any(self._queues.values())

    @property
    def tests_finished(self) -> bool:
        """Polled after every event. True once nothing is left to hand out."""
        unassigned = any([self._pending, *self._set_aside.values(), *self._orphans.values()])
        if self._session.shouldstop or (self._session.shuttingdown and unassigned):
            self._stopping = True
        self._send_briefs()
        return self.collection_is_completed and (self._stopping or not unassigned)

    def note_machine(self, node: Node, plan: Plan) -> None:
        ours = self.ledger.plan.provenance
        machine = tuple(plan.provenance[key] for key in provenance.MACHINE_TYPE)
        if self._machines and machine not in self._machines.values():
            if self.ledger.store.reuse.stored:
                raise pytest.UsageError("simgate: stored episodes need workers of one machine type")
            # No later run can match these, so none can mix its episodes with this run's.
            for key, value in zip(provenance.MACHINE_TYPE, machine, strict=True):
                ours[key] += f" + {value}"
        self._machines[node] = machine

    def add_node(self, node: Node) -> None:
        self._queues[node] = deque()

    def add_node_collection(
        self, node: Node, ids: Sequence[str], group_names: Sequence[str | None] | None = None
    ) -> None:
        if node not in self._machines:
            raise pytest.UsageError(f"simgate: worker {node.gateway.id} collected no experiment")
        if not self._collected:
            self._ids = ids
            self._pending = deque(self._units(ids, group_names))
        elif list(ids) != list(self._ids):
            raise pytest.UsageError(f"worker {node.gateway.id} collected different tests")
        self._collected.add(node)
        self._fresh.append(node)

    def _units(self, ids: Sequence[str], groups: Sequence[str | None] | None) -> list[list[int]]:
        """Ordinary tests keep the grouping that --dist asks for."""
        scope_of = getattr(self._replaced, "_split_scope", None)
        units: dict[object, list[int]] = {}
        for index, nodeid in enumerate(ids):
            scope = groups[index] if groups else scope_of and scope_of(nodeid)
            units.setdefault(index if nodeid in self._steps else scope or index, []).append(index)
        return list(units.values())

    def schedule(self) -> None:
        while self._fresh:
            node = self._fresh.pop()
            self._assign(node, sorted(self._orphans.pop(self._machines[node], [])))
            self._top_up(node)

    def mark_test_complete(self, node: Node, item_index: int, duration: float = 0) -> None:
        self._queues[node].remove(item_index)
        if self._forgives_deaths:
            self._session._failed_nodes_count = 0
        if not self._stopping:
            self._top_up(node)

    def mark_test_pending(self, item: str) -> None:
        """Another plugin wants a crashed item run again. A case's crash stays on the record."""
        if item not in self._steps:
            self._orphans[self._last_lost].append(self._ids.index(item))

    def remove_node(self, node: Node) -> str | None:
        queue = self._queues.pop(node)
        for index in queue:
            self._unbriefed.pop(index, None)
        if not queue or getattr(node, "workeroutput", None):
            return None
        crashed = self._ids[queue.popleft()]
        self._last_lost = self._machines[node]
        self._orphans[self._last_lost] += queue
        return crashed

    def pytest_testnodedown(self, node: Node, error: object) -> None:
        if error is None and self._queues.get(node):  # it left early, as after pytest.exit
            self._stopping = True

    def pytest_internalerror(self) -> None:
        self._stopping = True

    def _top_up(self, node: Node) -> None:
        while len(self._queues[node]) < _QUEUE_LENGTH and not node.shutting_down:
            if unit := self._next_unit(self._machines[node]):
                self._assign(node, unit)
            else:
                node.shutdown()  # which also lets it start its last item

    def _next_unit(self, machine: Machine) -> list[int] | None:
        """Bits differ between machine types, so a seed stays with the type that first took it."""
        while self._pending and not self._set_aside[machine]:
            unit = self._pending.popleft()
            step = self._steps.get(self._ids[unit[0]])
            home = (
                self._seed_homes.setdefault(step.case.seed, machine)
                if step and step.case
                else machine
            )
            self._set_aside[home].append(unit)
        return self._set_aside[machine].popleft() if self._set_aside[machine] else None

    def _assign(self, node: Node, indices: list[int]) -> None:
        self._queues[node] += indices
        self._unbriefed |= {index: node for index in indices if self._ids[index] in self._steps}
        with suppress(OSError):  # it has just died, and xdist will say so next
            node.send_runtest_some(indices)

    def _send_briefs(self) -> None:
        for index, node in list(self._unbriefed.items()):
            step = self._steps[self._ids[index]]
            if self._stopping or self.ledger.is_ready(step):
                del self._unbriefed[index]
                brief = (
                    self.ledger.cancel(step) if self._stopping else self.ledger.brief(step, node)
                )
                with suppress(OSError):
                    node.workerinput[CHANNEL].send({step.id: brief})
