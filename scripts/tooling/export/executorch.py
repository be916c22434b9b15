"""The route from PyTorch to TOSA through ExecuTorch."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import nn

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
    program = torch.export.export(network.module, (network.samples[0],))
    observed = prepare_pt2e(program.module(check_guards=False), quantizer)
    for sample in network.samples:
        observed(sample)
    quantized: nn.Module = convert_pt2e(observed)
    return quantized


def lower(network: Network, precision: Precision) -> tuple[bytes, NDArray[Any]]:
    """Returns the TOSA flatbuffer and the test input as the graph takes it."""
    from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec
    from executorch.backends.arm.tosa.partitioner import TOSAPartitioner
    from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
    from executorch.exir.delegate import executorch_call_delegate

    compile_spec = TosaCompileSpec(precision.value)
    module, sample = network.module, network.samples[0]
    if precision is not Precision.FP32:
        module = quantize(network, precision, compile_spec)
    edge = to_edge_transform_and_lower(
        torch.export.export(module, (sample,)),
        partitioner=[TOSAPartitioner(compile_spec)],
        compile_config=EdgeCompileConfig(_check_ir_validity=False),
    ).exported_program()

    calls = [node for node in edge.graph.nodes if node.op == "call_function"]
    delegates = [node for node in calls if node.target is executorch_call_delegate]
    left_over = [n.name for n in calls if n not in delegates and not is_boundary(n.name)]
    if len(delegates) != 1 or left_over:
        raise SystemExit(f"{len(delegates)} partitions; not delegated: {left_over}")

    lowered, source = delegates[0].args
    if source.op == "call_function":  # The float input is quantised outside the TOSA graph.
        sample = source.target(sample, *source.args[1:])
    return getattr(edge.graph_module, lowered.target).processed_bytes, sample.contiguous().numpy()


def is_boundary(node_name: str) -> bool:
    return node_name.startswith(("getitem", "quantized_decomposed_"))
