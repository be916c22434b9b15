"""What a network to export is, and the samples that calibrate it."""

import enum
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Precision(enum.Enum):
    """Arithmetic of an export. The value is the TOSA target that ExecuTorch is given."""

    INT8 = "TOSA-1.0+INT"
    A16W8 = "TOSA-1.0+INT+int16"
    FP32 = "TOSA-1.0+FP"
    BF16 = "TOSA-1.0+FP+bf16"

    @property
    def is_quantised(self) -> bool:
        return self in (Precision.INT8, Precision.A16W8)


@dataclass(frozen=True)
class Network:
    """A module and its calibration samples, each with all its inputs. The first is the test's."""

    module: nn.Module
    samples: list[tuple[Tensor, ...]]


def with_one_input(module: nn.Module, samples: list[Tensor]) -> Network:
    return Network(module.eval(), [(sample,) for sample in samples])


def photographs(size: int) -> list[Tensor]:
    """Public-domain and CC0 photographs from scikit-image, normalised as for ImageNet."""
    from skimage import data

    mean = torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1)
    deviation = torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1)
    samples = []
    for name in ("chelsea", "coffee", "astronaut", "rocket"):
        image = torch.from_numpy(getattr(data, name)()).permute(2, 0, 1)[None] / 255
        side = min(image.shape[2:])
        for crop in (image[..., :side, :side], image[..., -side // 2 :, -side // 2 :].flip(3)):
            scaled = F.interpolate(crop, (size, size), mode="bilinear", antialias=True)
            samples.append(
                ((scaled - mean) / deviation).clone(memory_format=torch.contiguous_format)
            )
    return samples


def texts() -> list[str]:
    """Each is longer than 129 tokens."""
    sentences = [
        "The accelerator returned a tensor that differed from the reference in three places.",
        "Nobody could say whether the compiler, the driver or the silicon was to blame.",
        "An engineer dumped every layer and compared them one by one until late at night.",
        "Outside, the rain had stopped and the last bus had already left for the station.",
        "The first wrong value came from a rounding step after the fourth convolution.",
        "She wrote a small test, sent it to the design team, and went home to feed the cat.",
        "By Friday the fix had been reviewed, merged and checked on two different boards.",
        "Lunch was tomato soup with fresh bread, followed by coffee in the garden.",
    ]
    return [" ".join(sentences[first:] + sentences * 2) for first in range(len(sentences))]


def untrained(module: nn.Module, samples: list[Tensor]) -> Network:
    """Fits batch normalisation to the samples, so that random weights keep activations alive."""
    module.eval()
    for layer in module.modules():
        if isinstance(layer, (nn.BatchNorm1d, nn.BatchNorm2d)):
            layer.reset_running_stats()
            layer.momentum = None
            nn.init.uniform_(layer.weight, 0.5, 1.0)
            nn.init.uniform_(layer.bias, 0.0, 0.75)
            layer.train()
    with torch.no_grad():
        module(torch.cat(samples))
    return with_one_input(module, samples)
