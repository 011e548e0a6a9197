"""The items that no worker holds, earliest first, and the machine type that must run each.

Bits differ between machine types, so a seed stays with the type that first took it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from heapq import heappop, heappush

Machine = tuple[str, ...]  # CPU and graphics driver
Unit = list[int]  # items that go to one worker together, by their place in the collection
ANY: Machine = ()


class Backlog:
    def __init__(self, units: Iterable[Unit], seeds: Mapping[int, int]) -> None:
        self._seeds = seeds  # of the items that are cases
        self._homes: dict[int, Machine] = {}  # by seed
        self._heaps: dict[Machine, list[Unit]] = defaultdict(list, {ANY: sorted(units)})

    @property
    def earliest(self) -> dict[Machine, int]:
        """The first item that waits for each machine type."""
        return {machine: heap[0][0] for machine, heap in self._heaps.items() if heap}

    def put(self, unit: Unit) -> None:
        heappush(self._heaps[self._home(unit)], unit)

    def peek(self, machine: Machine) -> Unit | None:
        heap = self._heap_for(machine)
        return heap[0] if heap else None

    def take(self, machine: Machine) -> Unit:
        unit = heappop(self._heap_for(machine))
        if unit[0] in self._seeds:
            self._homes[self._seeds[unit[0]]] = machine
        return unit

    def give_up_on(self, machine: Machine, begun: Collection[int]) -> int | None:
        """Let other types take its seeds. Returns a waiting one that has `begun`, and so cannot."""
        waiting = {self._seeds[unit[0]] for unit in self._heaps[machine]}
        if stuck := waiting.intersection(begun):
            return min(stuck)
        for seed in waiting:
            del self._homes[seed]
        for unit in self._heaps.pop(machine):
            self.put(unit)
        return None

    def _home(self, unit: Unit) -> Machine:
        return self._homes.get(self._seeds[unit[0]], ANY) if unit[0] in self._seeds else ANY

    def _heap_for(self, machine: Machine) -> list[Unit]:
        own, shared = self._heaps[machine], self._heaps[ANY]
        while shared and not (own and own[0] < shared[0]):
            if self._home(shared[0]) in (ANY, machine):
                return shared
            self.put(heappop(shared))
        return own
