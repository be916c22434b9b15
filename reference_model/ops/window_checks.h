// The checks on the window of a convolution or a pool.
#pragma once

#include "ops/op_check.h"
#include "ops/op_context.h"
#include "ops/op_def.h"

namespace assay {

inline constexpr Rule kBiasLengthRule{
    "bias-length", CheckKind::ErrorIf,
    "the bias has {found} entries, but needs 1 or the output's {channels}"};
void checkBiasLength(OpCheck& check, size_t index, int64_t channels);

/// The rules of the two checks below that apply to such a window.
std::vector<const Rule*> windowRules(WindowDef window);

/// The node's attributes, with the kernel, stride, pad and dilation of any shape operands that have
/// those names.
Attributes windowAttributes(const OpContext& context);
Attributes windowAttributes(const Node& node, std::span<const Tensor> inputs);

void checkWindowLevel(OpCheck& check);

/// Checks kernel, stride, pad and dilation, and the output's size along the spatial axes. Returns
/// the shape that the output must have, given its number of channels.
std::vector<Shape> checkWindow(OpCheck& check, int64_t output_channels);

}  // namespace assay
