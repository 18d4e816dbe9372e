"""The peer: OpenCV's SIFT, one FLANN index over all examples, the ratio test and RANSAC."""

import cv2
import numpy as np

from hmax.base.parallel import ordered_map

RATIO, CHECKS, VERIFIED, LEAST_INLIERS = 0.8, 32, 5, 10


class Sift:
    """Images are read in grey, reduced to the area `side`² and given `count` keypoints at most.

    Each call runs on one thread, so that images can be spread over the cores as ours are.
    """

    def __init__(self, taught, side, count):
        cv2.setNumThreads(1)
        self.side, self.count = side, count
        self.labels = [label for _, label, *_ in taught]
        found = list(ordered_map(lambda one: self.features(one[0], box=one[2:]), taught))
        self.places, descriptors, self.sizes = zip(*found, strict=True)
        self.owners = np.repeat(np.arange(len(found)), [len(one) for one in self.places])
        self.places, self.descriptors = np.vstack(self.places), np.vstack(descriptors)
        self.index = cv2.flann_Index(self.descriptors, {"algorithm": 1, "trees": 4})

    def features(self, path, side=None, count=None, box=()):
        image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        if box and box[0]:
            left, top, right, bottom = map(int, box[0])
            image = image[top:bottom, left:right]
        zoom = (side or self.side) / image.size**0.5
        how = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
        small = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=how)
        points, descriptors = cv2.SIFT_create(count or self.count).detectAndCompute(small, None)
        if not points:
            return np.empty((0, 2), "f4"), np.empty((0, 128), "f4"), image.shape[::-1]
        return cv2.KeyPoint_convert(points) / zoom, descriptors, image.shape[::-1]

    def matches(self, places, descriptors):
        """For each example with four matches or more, most first: their places in both images."""
        if not len(places):
            return
        rows, distances = self.index.knnSearch(descriptors, 2, params={"checks": CHECKS})
        good = distances[:, 0] < RATIO**2 * distances[:, 1]
        rows, places = rows[good, 0], places[good]
        votes = np.bincount(self.owners[rows], minlength=1)
        for example in np.argsort(-votes)[: np.count_nonzero(votes >= 4)]:
            own = self.owners[rows] == example
            yield example, self.places[rows[own]], places[own]

    def recognize(self, path):
        """The label with most inliers, or None."""
        best, label = 0, None
        places, descriptors, _ = self.features(path)
        for _, found in zip(range(VERIFIED), self.matches(places, descriptors), strict=False):
            example, theirs, ours = found
            if len(ours) > best:
                inliers = cv2.findHomography(theirs, ours, cv2.USAC_FAST, 6.0)[1]
                if inliers is not None and inliers.sum() > best:
                    best, label = inliers.sum(), self.labels[example]
        return label

    def locate(self, path, side, count):
        """(label, box) for each pose, found one after the other in the matches left over."""
        places, descriptors, size = self.features(path, side, count)
        boxes = []
        for example, theirs, ours in self.matches(places, descriptors):
            while len(ours) >= LEAST_INLIERS:
                pose, inliers = cv2.findHomography(theirs, ours, cv2.USAC_FAST, 6.0)
                if pose is None or inliers.sum() < LEAST_INLIERS:
                    break
                corners = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]]) * self.sizes[example]
                corners = cv2.perspectiveTransform(corners[None], pose)[0].clip(0, size)
                boxes.append((self.labels[example], (*corners.min(axis=0), *corners.max(axis=0))))
                theirs, ours = theirs[inliers[:, 0] == 0], ours[inliers[:, 0] == 0]
        return boxes
