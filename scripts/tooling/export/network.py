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


@dataclass(frozen=True)
class Network:
    """A one-input, one-output module and its calibration samples. The first is the test input."""

    module: nn.Module
    samples: list[Tensor]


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
    return Network(module.eval(), samples)
