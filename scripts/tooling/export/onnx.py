"""The route from PyTorch to ONNX."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tooling.export.network import Network, Precision


def write_onnx(network: Network, precision: Precision, path: Path) -> None:
    """Writes fp32, or QDQ with the unsigned activations that ONNX Runtime's x86 kernels take."""
    from onnxruntime import quantization

    class Samples(quantization.CalibrationDataReader):
        feeds = iter([{"input": sample.numpy()} for (sample,) in network.samples])

        def get_next(self) -> dict[str, Any] | None:
            return next(self.feeds, None)

    np.save(path.with_suffix(".npy"), network.samples[0][0].numpy())
    program = torch.onnx.export(
        network.module, network.samples[0], input_names=["input"], verbose=False
    )
    assert program is not None
    if precision is Precision.FP32:
        program.save(path, external_data=False)
        return
    with tempfile.TemporaryDirectory() as scratch:
        float_path = Path(scratch) / "float.onnx"
        program.save(float_path, external_data=False)
        quantization.quantize_static(
            float_path,
            path,
            Samples(),
            quant_format=quantization.QuantFormat.QDQ,
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
        )
