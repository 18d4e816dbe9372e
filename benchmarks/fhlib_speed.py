"""Files to C2 with `fhlib`, beside the same model written with PyTorch's own operators.

python benchmarks/fhlib_speed.py DATA
"""

import argparse
import time

import numpy as np
import torch
from PIL import Image
from splits import split
from torch.nn import functional

from hmax.cortex.extract import extract
from hmax.cortex.layers.filters import gabor
from hmax.cortex.model import Model
from hmax.cortex.networks.mutch import Mutch
from hmax.images.decode import decode


class Torch:
    """conv2d for S1, max_pool2d for C1, and one conv2d a patch size over C1 and its square."""

    def __init__(self, network, dictionary):
        self.network = network
        shape = {"wavelength": network.wavelength, "sigma": network.filter_sigma}
        filters = gabor(network.filter_size, network.degrees, aspect=network.aspect, **shape)
        self.filters = torch.from_numpy(filters[:, None])
        self.banks = {}
        for size, group in network.prototypes(dictionary).items():
            patches, mask = group.dense(network.orientations, torch.empty(0))
            weights = torch.cat([-2 * patches, mask], dim=1)
            weights = weights.contiguous(memory_format=torch.channels_last)
            self.banks[size] = weights, patches.square().sum((1, 2, 3))

    def inhibit(self, maps):
        least, most = maps.amin(1, keepdim=True), maps.amax(1, keepdim=True)
        return maps * (maps >= least + self.network.inhibition * (most - least))

    def s1(self, image):
        size = self.network.filter_size
        energy = functional.avg_pool2d(image.square(), (size, 1), 1, divisor_override=1)
        energy = functional.avg_pool2d(energy, (1, size), 1, divisor_override=1)
        products = functional.conv2d(image, self.filters).abs()
        s1 = self.inhibit(products * energy.clamp_min(1e-30).rsqrt())
        return s1.contiguous(memory_format=torch.channels_last)

    def c1(self, fine, coarse, own, coarser):
        top, left = own[0][0, 0], own[1][0, 0]
        size, step = self.network.pool_size, self.network.pool_step
        near = functional.max_pool2d(fine[..., top:, left:], size, step)
        rows, columns = map(torch.from_numpy, coarser)
        return self.inhibit(torch.maximum(near, coarse[:, :, rows].amax(3)[..., columns].amax(4)))

    @torch.inference_mode()
    def __call__(self, path):
        image = torch.from_numpy(np.asarray(Image.open(path).convert("RGB").convert("F")) / 255)
        layout = self.network.layout(*image.shape)
        smooth = {"mode": "bicubic", "antialias": True}
        base = functional.interpolate(image[None, None], layout.shapes[0], **smooth)
        s1 = [self.s1(functional.interpolate(base, shape, **smooth)) for shape in layout.shapes]
        c1 = map(self.c1, s1, s1[1:], layout.own, layout.coarser)
        both = [torch.cat([maps, maps.square()], dim=1) for maps in c1]
        c2 = []
        for size, bank in self.banks.items():
            fitting = [maps for maps in both if min(maps.shape[2:]) >= size]
            least = torch.stack([functional.conv2d(maps, *bank).amin((2, 3)) for maps in fitting])
            c2.append(torch.exp(-self.network.sharpness(size) * least.amin(0)[0]))
        return torch.cat(c2).numpy()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder that holds caltech101/")
    parser.add_argument("--images", type=int, default=60)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    taught, tested = split(arguments.data, "caltech101")
    paths = [path for path, _ in tested[:: len(tested) // arguments.images][: arguments.images]]
    network = Mutch()
    dictionary = network.learn([decode(path) for path, _ in taught[::15]], seed=0)
    model, peer = Model(network, dictionary), Torch(network, dictionary)
    sides = {
        "hmax": lambda: np.stack(list(extract(model, paths))),
        "PyTorch": lambda: np.stack([peer(path) for path in paths]),
    }
    ours, theirs = (run() for run in sides.values())  # also warms both up
    rates = dict.fromkeys(sides, 0.0)
    for _ in range(arguments.rounds):
        for name, run in sides.items():
            start = time.perf_counter()
            run()
            rates[name] = max(rates[name], len(paths) / (time.perf_counter() - start))
    for name, rate in rates.items():
        print(f"{name:8}{rate:7.1f} images a second")
    print(f"ratio   {rates['hmax'] / rates['PyTorch']:7.1f} on {torch.get_num_threads()} cores")
    print(f"median difference in C2: {np.median(np.abs(ours - theirs)):.1e}")


if __name__ == "__main__":
    main()
