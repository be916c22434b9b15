#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "tosa_assay/tensor.h"

namespace assay {

using InputsTest = std::function<bool(std::span<const Tensor>)>;

/// Sets ever shorter runs of the inputs' elements to 0, wherever the fault still shows without
/// them. It asks `shows_fault` at most `max_trials` times.
std::vector<Tensor> shrinkInputs(std::vector<Tensor> inputs, const InputsTest& shows_fault,
                                 int max_trials);

/// Such as "0 but for [0, 3] = 17", or "12 of 490 elements are not 0".
std::string describeShrunk(const Tensor& input);

}  // namespace assay
