"""The route from PyTorch to TOSA through ExecuTorch."""

from typing import Any

import ml_dtypes
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tooling.export.network import Network, Precision


def quantize(network: Network, precision: Precision, compile_spec: Any) -> nn.Module:
    """Post-training quantisation with per-channel weights."""
    from executorch.backends.arm import quantizer as arm
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    quantizer = arm.TOSAQuantizer(compile_spec)
    if precision is Precision.A16W8:
        quantizer.set_global(arm.get_symmetric_a16w8_quantization_config(is_per_channel=True))
    else:
        quantizer.set_global(arm.get_symmetric_quantization_config(is_per_channel=True))
    program = torch.export.export(network.module, network.samples[0])
    observed = prepare_pt2e(program.module(check_guards=False), quantizer)
    for sample in network.samples:
        observed(*sample)
    quantized: nn.Module = convert_pt2e(observed)
    return quantized


def lower(network: Network, precision: Precision) -> tuple[bytes, list[NDArray[Any]]]:
    """Returns the TOSA flatbuffer and the test inputs as the graph takes them."""
    from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec
    from executorch.backends.arm.tosa.partitioner import TOSAPartitioner
    from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
    from executorch.exir.delegate import executorch_call_delegate

    compile_spec = TosaCompileSpec(precision.value)
    module, sample = network.module, network.samples[0]
    if precision.is_quantised:
        module = quantize(network, precision, compile_spec)
    edge = to_edge_transform_and_lower(
        torch.export.export(module, sample),
        partitioner=[TOSAPartitioner(compile_spec)],
        compile_config=EdgeCompileConfig(_check_ir_validity=False),
    ).exported_program()

    calls = [node for node in edge.graph.nodes if node.op == "call_function"]
    delegates = [node for node in calls if node.target is executorch_call_delegate]
    left_over = [n.name for n in calls if n not in delegates and not is_boundary(n.name)]
    if len(delegates) != 1 or left_over:
        raise SystemExit(f"{len(delegates)} partitions; not delegated: {left_over}")

    lowered, *sources = delegates[0].args
    by_name = dict(zip(edge.graph_signature.user_inputs, sample, strict=True))
    inputs = [
        # A float input is quantised outside the TOSA graph.
        source.target(by_name[source.args[0].name], *source.args[1:])
        if source.op == "call_function"
        else by_name[source.name]
        for source in sources
    ]
    flatbuffer = getattr(edge.graph_module, lowered.target).processed_bytes
    return flatbuffer, [as_array(tensor) for tensor in inputs]


def as_array(tensor: Tensor) -> NDArray[Any]:
    if tensor.dtype == torch.bfloat16:
        return np.asarray(tensor.float().contiguous()).astype(ml_dtypes.bfloat16)
    return np.asarray(tensor.contiguous())


def is_boundary(node_name: str) -> bool:
    return node_name.startswith(("getitem", "quantized_decomposed_"))
