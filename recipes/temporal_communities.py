"""Temporal community search: TECH with a custom cost.

Cut time into spans so that, in each, the person asked about belongs to a group that stays in touch
throughout. A span is worth the least number of such contacts that any member has, and the search
finds the spans with the greatest total.

    python recipes/temporal_communities.py contacts.txt PERSON SPANS

Each line of contacts.txt is `time one other`; further columns are ignored. With no arguments, the
recipe makes up a day in which Ada moves between three groups.
"""

import itertools
import random
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from mintalign.search.tech import segment_series

Contacts = set[tuple[str, ...]]


def best_group(contacts: Contacts, person: str) -> tuple[int, set[str]]:
    """The person's core number, and the connected members of that core."""
    degree, kept = 0, set()
    while any(person in pair for pair in contacts):
        counts = Counter(itertools.chain.from_iterable(contacts))
        least = min(counts.values())
        if least > degree:
            degree, kept = least, contacts
        contacts = {pair for pair in contacts if all(counts[each] > degree for each in pair)}
    group = {person}
    while more := {each for pair in kept if not group.isdisjoint(pair) for each in pair} - group:
        group |= more
    return degree, group


def span_costs(snapshots: list[Contacts], person: str) -> np.ndarray:
    """[start, end]: minus the worth of each span, since TECH minimises."""
    costs = np.zeros((len(snapshots) + 1,) * 2)
    for start, lasting in enumerate(snapshots):
        for end in range(start + 1, len(snapshots) + 1):
            lasting = lasting & snapshots[end - 1]
            costs[start, end] = -best_group(lasting, person)[0]
            if costs[start, end] == 0:  # a longer span can only have fewer lasting contacts
                break
    return costs


def read_contacts(path: str) -> dict[int, Contacts]:
    by_time = defaultdict(set)
    for fields in filter(None, map(str.split, Path(path).read_text("utf-8-sig").splitlines())):
        by_time[int(fields[0])].add(tuple(sorted(fields[1:3])))
    return by_time


def made_up_day() -> dict[int, Contacts]:
    groups = [["Ada", "Bo", "Cy"], ["Ada", "Di", "Ed", "Flo", "Gus"], ["Ada", "Bo", "Hal", "Ivy"]]
    everyone = sorted(set().union(*groups))
    chance = random.Random(0)
    return {
        time: {*itertools.combinations(groups[(time >= 20) + (time >= 45)], 2)}
        | {tuple(sorted(chance.sample(everyone, 2))) for _ in range(3)}
        for time in range(60)
    }


def main(by_time: dict[int, Contacts], person: str, spans: int) -> None:
    times = sorted(by_time)
    snapshots = [by_time[time] for time in times]
    found = segment_series(snapshots, spans, cost=span_costs(snapshots, person))
    for start, end in itertools.pairwise(found.boundaries):
        degree, group = best_group(set.intersection(*snapshots[start:end]), person)
        print(f"{times[start]}-{times[end - 1]}  degree {degree}  {' '.join(sorted(group))}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            main(made_up_day(), "Ada", 3)
        case [path, person, spans]:
            main(read_contacts(path), person, int(spans))
        case _:
            sys.exit(__doc__)
