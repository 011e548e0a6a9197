"""Scheduling under xdist. Every use of xdist's private names is in this file.

Items go out in the plan's order, in which each comes after all that it needs, and a worker waits
for an item's brief before it starts. No item is queued behind a later one that still waits, so the
earliest unfinished item can always run, and the run cannot deadlock. Where that leaves no worker
for the items of a lost host, a stand-in is started on another host, and leaves once they are done.
"""

import copy
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pytest
from execnet import HostNotFound

from pytest_simgate.plugin import CHANNEL
from pytest_simgate.plugin.backlog import ANY, Backlog, Machine, Unit
from pytest_simgate.plugin.controller import Controller
from pytest_simgate.plugin.hosts import Host
from pytest_simgate.plugin.ledger import Ledger
from pytest_simgate.plugin.plan import Plan
from pytest_simgate.results import provenance

_QUEUE_LENGTH = 2  # a worker starts an item only once it knows the next
_DEATHS_IN_A_ROW = 25
Node = Any  # xdist's WorkerController
Spec = Any  # execnet's XSpec, on which a name that was never set reads as None


def watch_hosts(config: pytest.Config, specs: Sequence[Spec]) -> None:
    """Before any worker starts. Each ssh spec gets its `simgate_host`."""
    hosts: dict[tuple[str, str | None], Host] = {}
    for spec in specs:
        place = spec.ssh, spec.ssh_config
        spec.simgate_host = hosts.setdefault(place, Host(*place))
        spec.simgate_host.prepare(spec)
    session: Any = config.pluginmanager.getplugin("dsession")
    start, bury = session.nodemanager.setup_node, session.worker_errordown

    def setup_node(spec: Spec, *arguments: Any) -> Node:
        if not (host := spec.simgate_host):
            return start(spec, *arguments)
        try:
            if not host.why_lost:
                return start(spec, *arguments)
        except (HostNotFound, OSError, EOFError):
            host.why_lost = "no worker would start there"
        raise pytest.UsageError(
            f"simgate: cannot start a worker on the host {host.name}. Check that `ssh {host.name}` "
            "logs in and that its --tx names the right python=, or leave that --tx out"
        )

    def errordown(node: Node, error: object) -> None:
        if not node.gateway.spec.simgate_host or hasattr(node, "workeroutput"):
            examined(node, error, went_with_host=False)
        else:  # in a thread, since a silent host is slow to give up on, and the others go on
            threading.Thread(target=examine, args=(node, error), daemon=True).start()

    def examine(node: Node, error: object) -> None:
        went_with_host = False
        try:
            went_with_host = node.gateway.spec.simgate_host.took_down(node.gateway._io.popen)
        finally:
            event = {"node": node, "error": error, "went_with_host": went_with_host}
            session.queue.put(("simgate_examined", event))

    def examined(node: Node, error: object, *, went_with_host: bool) -> None:
        if not isinstance(session.sched, Scheduler):
            bury(node, error)
        elif went_with_host:
            session.sched.move_items_of(node)
        else:
            try:
                bury(node, error)
            except pytest.UsageError:  # no replacement would start. Its case is an error by now
                session._active_nodes.remove(node)

    session.nodemanager.setup_node = setup_node
    session.worker_errordown, session.worker_simgate_examined = errordown, examined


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
        self._ids: Sequence[str] = ()
        self._backlog = Backlog([], {})
        self._furthest = -1  # of the items handed out so far
        self._held_back: set[Node] = set()  # each with room in its queue
        self._machines: dict[Node, Machine] = {}
        self._specs: list[Spec] = session.nodemanager.specs
        self._machine_at: dict[Spec, Machine] = {}
        self._moved_from: dict[int, Host] = {}
        self._failed: set[str] = set()
        self._unbriefed: dict[int, Node] = {}
        self._stopping = False
        ledger.hosts += dict.fromkeys(filter(None, (spec.simgate_host for spec in self._specs)))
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
        session = self._session
        if session.shouldstop or (session.shuttingdown and self._backlog.earliest):
            self._stopping = True
        self._send_briefs()
        self.schedule()
        if self._collected and not self._stopping:
            self._see_that_all_can_run()
        if self._stopping:
            self._send_briefs()
        return self.collection_is_completed and (self._stopping or not self._backlog.earliest)

    def note_machine(self, node: Node, plan: Plan) -> None:
        ours = self.ledger.plan.provenance
        machine = tuple(plan.provenance[key] for key in provenance.MACHINE_TYPE)
        if self._machines and machine not in self._machines.values():
            if self.ledger.store.reuse.stored:
                raise pytest.UsageError("simgate: stored episodes need workers of one machine type")
            # No later run can match these, so none can mix its episodes with this run's.
            for key, value in zip(provenance.MACHINE_TYPE, machine, strict=True):
                ours[key] += f" + {value}"
        self._machines[node] = self._machine_at[node.gateway.spec] = machine

    def add_node(self, node: Node) -> None:
        self._queues[node] = deque()

    def add_node_collection(
        self, node: Node, ids: Sequence[str], group_names: Sequence[str | None] | None = None
    ) -> None:
        if node not in self._machines:
            raise pytest.UsageError(f"simgate: worker {node.gateway.id} collected no experiment")
        if not self._collected:
            self._ids = ids
            cases = {n: step.case for n, i in enumerate(ids) if (step := self._steps.get(i))}
            seeds = {index: case.seed for index, case in cases.items() if case}
            self._backlog = Backlog(self._units(ids, group_names), seeds)
        elif list(ids) != list(self._ids):
            raise pytest.UsageError(f"worker {node.gateway.id} collected different tests")
        self._collected.add(node)
        self._held_back.add(node)

    def _units(self, ids: Sequence[str], groups: Sequence[str | None] | None) -> list[Unit]:
        """Ordinary tests keep the grouping that --dist asks for."""
        scope_of = getattr(self._replaced, "_split_scope", None)
        units: dict[object, Unit] = {}
        for index, nodeid in enumerate(ids):
            scope = groups[index] if groups else scope_of and scope_of(nodeid)
            units.setdefault(index if nodeid in self._steps else scope or index, []).append(index)
        return list(units.values())

    def schedule(self) -> None:
        if self._held_back and not self._stopping:
            for node in self._held_back & self._queues.keys():
                self._top_up(node)
            self._send_briefs()

    def mark_test_complete(self, node: Node, item_index: int, duration: float = 0) -> None:
        self._queues[node].remove(item_index)
        host = self._moved_from.pop(item_index, None)
        if host and not self._stopping:
            step = self._steps.get(self._ids[item_index])
            host.moved[step.kind if step else "ordinary test"] += 1
        if self._forgives_deaths:
            self._session._failed_nodes_count = 0
        if not self._stopping:
            self._top_up(node)

    def mark_test_pending(self, item: str) -> None:
        """Another plugin wants a crashed item run again. A case's crash stays on the record."""
        if item not in self._steps:
            self._backlog.put([self._ids.index(item)])

    def remove_node(self, node: Node) -> str | None:
        queue = self._queues.pop(node)
        self._held_back.discard(node)
        for index in queue:
            self._unbriefed.pop(index, None)
        if not queue or getattr(node, "workeroutput", None):
            return None
        crashed = self._ids[queue.popleft()]
        for index in queue:
            if self._ids[index] in self._steps:
                self._backlog.put([index])
        if ordinary := [index for index in queue if self._ids[index] not in self._steps]:
            self._backlog.put(ordinary)
        return crashed

    def move_items_of(self, node: Node) -> None:
        """Its host is lost, so even the item that it was running is not to blame."""
        host, queue = node.gateway.spec.simgate_host, self._queues.setdefault(node, deque())
        self.config.hook.pytest_testnodedown(node=node, error=f"lost the host {host.name}")
        self._moved_from |= dict.fromkeys(queue, host)
        running = self.remove_node(node)
        if running and not self.ledger.has_ended(running):
            if running in self._failed:  # a second try could turn that into a pass
                self._session.handle_crashitem(running, node)
            else:
                self._backlog.put([self._ids.index(running)])
        self._session._active_nodes.remove(node)
        if not self._stopping:
            self._session.shuttingdown = False

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.outcome not in ("passed", "skipped"):
            self._failed.add(report.nodeid)

    def pytest_testnodedown(self, node: Node, error: object) -> None:
        if error is None and self._queues.get(node):  # it left early, as after pytest.exit
            self._stopping = True

    def pytest_internalerror(self) -> None:
        self._stopping = True

    def _top_up(self, node: Node) -> None:
        self._held_back.discard(node)
        machine = self._machines[node]
        while len(self._queues[node]) < _QUEUE_LENGTH and not node.shutting_down:
            unit = self._backlog.peek(machine)
            if not unit or (unit[0] > self._furthest and self._is_spare(node)):
                node.shutdown()  # which also lets it start its last item
            elif self._may_queue(node, unit[0]):
                self._assign(node, self._backlog.take(machine))
            else:
                self._held_back.add(node)
                return

    def _is_spare(self, node: Node) -> bool:
        """A stand-in is one worker more than its host was given, so it stays only if it must."""
        return bool(node.gateway.spec.simgate_stand_in) and any(
            self._machines.get(other) == self._machines[node] and not other.shutting_down
            for other in self._queues
            if other is not node
        )

    def _may_queue(self, node: Node, index: int) -> bool:
        return not any(held > index and held in self._unbriefed for held in self._queues[node])

    def _see_that_all_can_run(self) -> None:
        """Start a stand-in for items that no worker can take, or else stop the run."""
        while not self._stopping:
            waiting = self._backlog.earliest.items()
            unserved = [
                machine for machine, index in waiting if not self._is_served(machine, index)
            ]
            if not unserved:
                return
            if not self._start_stand_in(unserved[0]):
                self._do_without(unserved[0])

    def _is_served(self, machine: Machine, index: int) -> bool:
        for node in self._session._active_nodes:
            if node._down:
                return True  # for now: what becomes of it is an event still to come
            if not node.shutting_down and (
                node not in self._collected
                or (machine in (ANY, self._machines[node]) and self._may_queue(node, index))
            ):
                return True
        return False

    def _start_stand_in(self, machine: Machine) -> bool:
        manager = self._session.nodemanager
        for spec in map(copy.copy, dict.fromkeys(self._specs)):
            if machine in (ANY, self._machine_at.get(spec, machine)):
                spec.id, spec.simgate_stand_in = None, True
                manager.group.allocate_id(spec)
                with suppress(pytest.UsageError):  # that host is lost too
                    node = manager.setup_node(spec, self._session.queue.put)
                    self._session._active_nodes.add(node)
                    return True
        return False

    def _do_without(self, machine: Machine) -> None:
        if machine == ANY or all(s.simgate_host and s.simgate_host.why_lost for s in self._specs):
            is_mixed = len(set(self._machines.values())) > 1
            remedy = "start a new run" if is_mixed else "finish with --simgate-resume"
            reason = f"every host was lost. The records so far are kept: {remedy}"
        else:
            held = (self._steps.get(self._ids[i]) for each in self._queues.values() for i in each)
            cases = [*self.ledger.store.records, *(s.case for s in held if s and s.case)]
            seed = self._backlog.give_up_on(machine, {case.seed for case in cases})
            if seed is None:
                return
            reason = (
                f"seed {seed} began on a machine type of which no host is left "
                f"({', '.join(machine)}), and its other cases would not pair with those on "
                "another type: start a new run without the lost host"
            )
        self.ledger.abort_reason = self.ledger.abort_reason or reason
        self._stopping = True

    def _assign(self, node: Node, indices: Unit) -> None:
        self._furthest = max(self._furthest, indices[0])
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
