"""Erase stored examples, and move them to other labels."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

from hmax.images.labels import NO_OBJECT
from hmax.memory.recall import Recall
from hmax.memory.results import Conflict, Example, Move
from hmax.memory.room_discovery import regroup
from hmax.memory.rooms import Rooms
from hmax.memory.shelf import Shelf
from hmax.memory.upkeep import imprint_again, resample_without


def erase(recall: Recall, find: Callable[[], list[Example]], n_jobs: int | None) -> int:
    """Erase the examples that `find` gives within the transaction, and return their number."""
    with recall.removing():
        doomed = find()
        digests = {one for example in doomed for one in recall.store.fingerprints(example.id)}
        regroup(recall, n_jobs, recall.store.delete([example.id for example in doomed]))
        resample_without(recall, digests, n_jobs)
    return len(doomed)


def relabel(recall: Recall, labels: Mapping[int, str], n_jobs: int | None) -> list[Move]:
    """Give examples labels by id, all or none, and return those that had another."""
    store = recall.store
    with store.writing():
        moved = [one for one in map(store.example, labels) if one.label != labels[one.id]]
        if not moved:
            return []
        with recall.removing(relabels=True):
            # An object is cut out of its ground and a background is not, so their parts differ.
            recast = [one.id for one in moved if NO_OBJECT in (one.label, labels[one.id])]
            store.relabel({one.id: labels[one.id] for one in moved})
            if recast and store.fact("parts arrays"):
                imprint_again(recall, dict.fromkeys(recast, Rooms()), n_jobs)
                Shelf(store, "cache").save({})
                store.mark("vectors")
            regroup(recall, n_jobs, store.delete(store.repeats({*labels.values()})))
    return [Move(one.name, labels[one.id], one.label) for one in moved]


class Outcome(NamedTuple):
    """What came of the `Claims` of one lesson."""

    added: int
    repeated: int
    conflicts: list[Conflict]
    moved: list[Move]


class Claims:
    """The labels that one lesson gives to each example, new or known.

    They are settled at the lesson's end, since only then is it certain that they agree.
    """

    def __init__(self) -> None:
        self._claims: dict[tuple[int, ...], list[tuple[str, str]]] = defaultdict(list)
        self._new: set[int] = set()

    def __bool__(self) -> bool:
        return bool(self._claims)

    def add(self, example_ids: tuple[int, ...], name: str, label: str, new: bool = False) -> None:
        """The image `name` is to have `label`. A file of format 1 may hold it more than once."""
        self._claims[example_ids].append((name, label))
        self._new.update(example_ids * new)

    def settle(self, recall: Recall, n_jobs: int | None) -> Outcome:
        """Move known examples to their new labels. One that was given two stays as it was."""
        store, conflicts, withdrawn = recall.store, list[Conflict](), list[int]()
        labels, names, repeated = dict[int, str](), dict[int, str](), 0
        present = store.labels_by_id([one for ids in self._claims for one in ids])
        for ids, [(name, label), *others] in self._claims.items():
            if rivals := [Conflict(*claim, label) for claim in others if claim[1] != label]:
                conflicts += rivals
                withdrawn += self._new.intersection(ids, present)
                continue
            wrong = [one for one in ids if present.get(one, label) != label]
            labels |= dict.fromkeys(wrong, label)
            names |= dict.fromkeys(wrong, name)
            repeated += len(others) + (not wrong and self._new.isdisjoint(ids))
        if withdrawn:
            erase(recall, lambda: [*map(store.example, withdrawn)], n_jobs)
        if labels:
            relabel(recall, labels, n_jobs)
        moved = [Move(names[one], label, present[one]) for one, label in labels.items()]
        return Outcome(len(self._new) - len(withdrawn), repeated, conflicts, moved)
