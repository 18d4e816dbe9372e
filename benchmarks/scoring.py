"""Fit the weights of hmax/memory/parts/scoring.py.

    python benchmarks/scoring.py DATA [--only answers boxes] [--cache FILE]

It opens the tuning half of the real photos, and of the other sets only the taught images.
Memories of one label up to all are asked about their own objects, about others of their set,
about other sets, and about frames of nothing.
"""

import argparse
import pickle
from collections import Counter
from functools import cache
from itertools import cycle
from pathlib import Path

import numpy as np
from frames import frames_of_nothing
from photo_sets import PHOTOS, SCENES, for_tuning, listed, overlap, scenes_of
from PIL import Image, ImageFilter
from robustness import changes
from room import by_label, frame, lesson, rooms
from scenes import backgrounds, coil, scene
from scipy.optimize import minimize
from splits import split

from hmax.association.open_set import PRIOR_SHIFT
from hmax.base.parallel import ordered_map
from hmax.images.alter import move, relight
from hmax.images.decode import decode
from hmax.memory.extractor import Extractor
from hmax.memory.labelled_images import labelled_images
from hmax.memory.parts import scoring
from hmax.memory.parts.locate import SCENE_EDGE, detections, effort_for
from hmax.memory.parts.search import PartSearch
from hmax.memory.predict import PARTS_EDGE, Question, predict
from hmax.memory.session import Session
from hmax.memory.settings import THRESHOLD, Request
from hmax.memory.teach import teach

EXTRACTOR, RNG = Extractor.new(Request()), np.random.default_rng(0)
#: Sets of kinds of object: how many of a class's taught images are held out, and of how many.
CLASSES = {"caltech101": (4, 30), "plankton": (8, 30), "omniglot": (1, 4)}
SETS = (*PHOTOS, "shelves", "fridge", "coil100", *CLASSES)
#: The labels of the smaller memories, and how many of each size are drawn.
DRAWS = {1: 6, 2: 5, 5: 4, 15: 2}
#: The most examples of each label in those memories, in the sets of kinds of object.
COUNTS = (None,), (5,), (None, 3), (1,)
WEIGHTS = {"own": 1, "same set": 0.6, "other set": 0.35, "nothing": 1}
#: The factor on the strangers of a set of single objects, which parts are apt to take for a twin.
LOOK_ALIKES = 2


def memory_of(rows, extractor=EXTRACTOR, function=None):
    session = Session(Session.scratch(extractor).store, Request(features=function))
    images, labels, boxes = zip(*((*row, None)[:3] for row in rows), strict=True)
    teach(session, labelled_images(images, labels, None, boxes, False))
    return session


def around(path, box):
    left, top, right, bottom = np.maximum(
        box + (box[2] - box[0]) // 10 * np.array([-1, -1, 1, 1]), 0
    )
    return decode(path)[top:bottom, left:right].copy()


def harder(image, number):
    """A photo blurred, overexposed or from farther away, since few photos as they are go wrong."""
    blurred = np.array(Image.fromarray(image).filter(ImageFilter.GaussianBlur(1.3)))
    return (blurred, np.uint8((image * 1.5).clip(0, 255)), move(image, zoom=0.6, degrees=30))[
        number % 3
    ]


@cache
def validation(data, name):
    """The rows to teach, and the (pixels, vectors, label) to ask about."""
    if name in PHOTOS:
        taught = listed(data, name, "teach.csv")
        asked = [row[:2] for row in listed(data, name, "test.csv") if for_tuning(row[0])]
        asked += [(harder(decode(path), k), label) for k, (path, label) in enumerate(asked)]
    elif name in SCENES:
        taught, rows = listed(data, name, "teach.csv"), listed(data, name, "scenes.csv")
        asked = [(around(path, box), label) for path, label, box in rows if for_tuning(path)]
    elif name == "coil100":
        (taught, views), change = coil(data, True), changes(data, RNG)
        kinds = "Unchanged", "Turned 45°", "On another background, off centre, at 0.6×"
        asked = [(change[kind](decode(path)), label) for kind in kinds for path, label in views]
    else:
        rows, (held, each) = split(data, name)[0], CLASSES[name]
        taught = [row for i, row in enumerate(rows) if i % each >= held]
        asked = [row for i, row in enumerate(rows) if i % each < held][:: 3 if each == 4 else 1]
    return taught, with_vectors(asked)


def with_vectors(asked):
    pixels = [decode(image, PARTS_EDGE) for image, _ in asked]
    labels = [label for _, label in asked]
    return list(zip(pixels, ordered_map(EXTRACTOR.extract, pixels), labels, strict=True))


def some(items, count):
    return [items[i] for i in RNG.permutation(len(items))[:count]]


def trial(data, name, n_labels, counts, nothing):
    """One memory's answers, as (group, kind, table, the place of the right label or −1).

    Its labels take turns to have one of `counts` examples at most.
    """
    taught, asked = validation(data, name)
    labels = sorted({row[1] for row in taught})
    kept = set(some(labels, n_labels))
    rows = [
        row
        for label, count in zip(sorted(kept), cycle(counts))
        for row in [one for one in taught if one[1] == label][:count]
    ]
    session, few = memory_of(rows), n_labels < 10
    own = some([one for one in asked if one[2] in kept], 400)
    others = [validation(data, other)[1] for other in SETS if other != name]
    questions = {
        "own": own,
        "same set": some([one for one in asked if one[2] not in kept], max(12, len(own))),
        "other set": [one for other in others for one in some(other, 1 if few else 5)],
        "nothing": some(nothing, 4 if few else 20),
    }
    size = "all" if n_labels == len(labels) else "few" if few else "some"
    return asked_of(session, (name, size), questions)


def room_trial(data, room, n_labels):
    """Objects taught before a camera, asked about in the views taught and in one that was not."""
    taught, held_out = map(by_label, coil(data, True))
    labels = some(sorted(taught), 20 + n_labels)
    session = memory_of(zip(*lesson(room, taught, labels[:n_labels], True, RNG), strict=True))
    own = [(views[x][0], x) for x in labels[:n_labels] for views in (taught, held_out) * 2]
    pairs = {"own": own, "same set": [(taught[x][0], x) for x in labels[n_labels:]]}
    questions = {kind: [(frame(room, RNG, v), None, x) for v, x in pairs[kind]] for kind in pairs}
    return asked_of(session, ("room", "all"), questions)


def asked_of(session, group, questions):
    def ask(job):
        kind, (pixels, vectors, label) = job
        known = vectors and (session.extractor(), vectors)
        evidence = predict(session, pixels, Question(1, exhaustive=True), known).evidence
        right = evidence.weighed == (session.store.label_id(label) if kind == "own" else -1)
        return group, kind, evidence.table, right.argmax() if right.any() else -1

    return list(ordered_map(ask, [(kind, one) for kind in questions for one in questions[kind]]))


def answers(data):
    photos = [pixels for pixels, *_ in validation(data, "books")[1]]
    nothing, found = with_vectors([(one, "") for one in frames_of_nothing(photos, RNG)]), []
    for name in SETS:
        count = len({row[1] for row in validation(data, name)[0]})
        draws = {n: times for n, times in DRAWS.items() if n < count}
        draws |= {min(count // 2, 200): 5 if name in ("coil100", "shelves") else 2}
        draws[count] = 1
        for n_labels, times in draws.items():
            for draw in range(times):
                counts = COUNTS[draw % len(COUNTS) if name in CLASSES else 0]
                found += trial(data, name, n_labels, counts, nothing)
        print(name, len(found), "answers", flush=True)
    for room in rooms(data, True)[:12]:
        found += room_trial(data, room, 5) + room_trial(data, room, 2)
    return found


def softmax_fit(terms, groups, right, weights, null, ridge=0.2):
    """The weights that make the `right` rows likeliest within their groups, or none of them."""
    has = np.bincount(groups, right) > 0
    penalty = ridge * (terms.std(axis=0) > 0)

    def loss(x):
        odds = np.exp(np.clip(terms @ x, -60, 60))
        whole, own = (
            null + np.bincount(groups, odds),
            np.where(has, np.bincount(groups, odds * right), 1),
        )
        slopes = weights[groups] * odds * (1 / whole[groups] - right / own[groups])
        return weights @ np.log(whole / own) + penalty @ x**2, terms.T @ slopes + 2 * penalty * x

    return minimize(loss, np.zeros(terms.shape[1]), jac=True, method="L-BFGS-B").x.round(2)


def weights_of(found):
    """Each kind of question counts about as much in each set and size of memory."""
    sizes = Counter(one[:2] for one in found)
    return np.array(
        [WEIGHTS[kind] * 100 / max(sizes[group, kind], 50) for group, kind, *_ in found]
    ) * [1 if group[1] == "all" else 0.6 for group, *_ in found]


def fit_answers(found):
    weights = weights_of(found)
    tables, places = [one[2] for one in found], np.array([one[3] for one in found])
    ranked = np.flatnonzero(places >= 0)
    terms = [scoring.strength_terms(tables[i]) for i in ranked]
    groups = np.repeat(np.arange(len(terms)), [len(one) for one in terms])
    right = np.concatenate([np.arange(len(tables[i].counts)) == places[i] for i in ranked])
    scoring.STRENGTH = softmax_fit(np.vstack(terms), groups, right, weights[ranked], 0)
    strengths = [scoring.strengths(table) for table in tables]
    right = np.array([one.argmax() for one in strengths]) == places
    terms = np.array(list(map(scoring.trust_terms, tables, strengths)), float)
    weights *= [LOOK_ALIKES if x[1] == "same set" and x[0][0] not in CLASSES else 1 for x in found]
    scoring.TRUST = softmax_fit(terms, np.arange(len(terms)), right, weights, 1)
    print("STRENGTH", scoring.STRENGTH.tolist(), "\nTRUST", scoring.TRUST.tolist())
    show(found, right, terms @ scoring.TRUST)
    show_shifts(found, right, terms @ scoring.TRUST)


def show_shifts(found, right, log_odds):
    """The loss under each `PRIOR_SHIFT`, where one question in four is a stranger."""
    sizes, shares = Counter(one[:2] for one in found), {"own": 6, "same set": 1, "other set": 1}
    weights = [shares.get(one[1], 0) / max(sizes[one[:2]], 30) for one in found]
    for shift in 0, 0.3, 0.5, 0.7, 1:
        losses = np.logaddexp(0, np.where(right, -1, 1) * (log_odds + shift))
        print(f"shift {shift}: loss {np.average(losses, weights=weights):.4f}")


def show(found, right, log_odds):
    """Best match right / named rightly / named wrongly; of strangers, only the last."""
    named = log_odds + PRIOR_SHIFT > np.log(THRESHOLD / (1 - THRESHOLD))
    for group in dict.fromkeys(one[0] for one in found):
        shares = []
        for kind in WEIGHTS:
            if (chosen := np.array([one[:2] == (group, kind) for one in found])).any():
                parts = (right, named & right, named & ~right)[0 if kind == "own" else 2 :]
                shares.append(f"{kind} " + "/".join(f"{100 * x[chosen].mean():.1f}" for x in parts))
        print(*group, "; ".join(shares))


def scenes_seen(data):
    """Each scene's sightings, its truths and its weight."""
    sets = {}
    for name in SCENES:
        taught, truths = scenes_of(data, name)
        sets[name] = taught, [(decode(p), pairs) for p, pairs in truths.items() if for_tuning(p)]
    taught, views = coil(data, True)
    sets["coil100"] = taught, [scene(one, views, RNG) for one in backgrounds(data, (640, 480))[:20]]
    photos = [pixels for pixels, *_ in validation(data, "dreambooth")[1][::8]]
    for name, (taught, scenes) in sets.items():
        session, weight = memory_of(taught), 0.5 if name == "coil100" else 1
        with session.reading() as now:
            parts = now.parts()
        jobs = [(image, truths, weight) for image, truths in scenes]
        jobs += [(relight(image, RNG), truths, weight / 2) for image, truths in scenes]
        if name in ("shelves", "cards"):
            jobs += [(np.array(Image.fromarray(one).convert("L")), t, 0.5) for one, t in scenes]
        elsewhere = [one for other in sets if other != name for one, _ in sets[other][1][:4]]
        for image, truths, weight in jobs + [(one, [], 1) for one in elsewhere + photos]:
            size = image.shape[1::-1]
            search = PartSearch(parts, decode(image, SCENE_EDGE), effort_for(size))
            known = [
                (session.store.label_id(label), np.divide(box, size * 2)) for label, box in truths
            ]
            yield detections(search), known, weight


def fit_boxes(data):
    """Sightings that lie on one object compete. One that encloses a half-hidden object is right."""
    terms, groups, right, weights = [], [], [], []
    for seen, truths, weight in scenes_seen(data):
        first = len(weights)
        weights += [weight] * len(truths)
        for detection in seen:
            (_, _, support, alike), label, box = *detection[:2], detection.box
            union, smaller = np.reshape([overlap(box, one) for _, one in truths], (-1, 2)).T
            fits = (union >= 0.5) | ((smaller > 0.9) & (union > 0.25) & (support[0] > 4))
            fits &= np.array([one for one, _ in truths]) == label
            if fits.any() or union.max(initial=0) > 0.4:
                groups.append(first + np.argmax(fits + union))
            else:
                groups.append(len(weights))
                weights.append(weight / 2)
            terms.append(scoring.presence_terms(support, alike))
            right.append(fits.any())
    used, groups = np.unique(groups, return_inverse=True)
    fitted = softmax_fit(np.array(terms), groups, np.array(right), np.array(weights)[used], 1)
    print("PRESENCE", fitted.tolist())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--only", nargs="+", default=["answers", "boxes"])
    parser.add_argument("--cache", type=Path, help="a file of your own that keeps the evidence")
    options = parser.parse_args()
    if "answers" in options.only:
        kept = options.cache and options.cache.exists()
        evidence = pickle.loads(options.cache.read_bytes()) if kept else answers(options.data)
        if options.cache:
            options.cache.write_bytes(pickle.dumps(evidence))
        fit_answers(evidence)
    if "boxes" in options.only:
        fit_boxes(options.data)
