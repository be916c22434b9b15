#include "compare/random_inputs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "core/elements.h"
#include "core/text.h"
#include "runtime/variable_store.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace {

/// Integers come from here as far as their type allows. Floats are under 1 in magnitude, and
/// negative only if `lowest` is.
struct Range {
  int64_t lowest;
  int64_t highest;
};

/// The later ones suit divisors, shifts and indices.
constexpr auto kRanges = std::to_array<Range>({{-(int64_t{1} << 47), (int64_t{1} << 47) - 1},
                                               {-(1 << 23), (1 << 23) - 1},
                                               {-(1 << 15), (1 << 15) - 1},
                                               {-128, 127},
                                               {1, 127},
                                               {0, 7},
                                               {1, 7},
                                               {0, 1},
                                               {0, 0}});
/// With control flow the draws start here, as a large integer could be the length of a loop.
constexpr int kFirstSmallRange = 3;
constexpr int kDrawsPerRange = 3;

// The standard's distributions differ between libraries, so the generator's bits are used directly.
Tensor draw(const TensorDecl& declared, Range range, std::mt19937_64& random) {
  Tensor tensor = Tensor::zeros(declared.type, declared.shape);
  const int64_t half = int64_t{1} << (std::min(bitWidth(declared.type), 48) - 1);
  const bool is_bool = declared.type == DType::Bool;
  const int64_t lowest = is_bool ? 0 : std::max(range.lowest, -half);
  const int64_t highest = is_bool ? 1 : std::min(range.highest, half - 1);
  std::vector<double> reals;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const auto bits = static_cast<int64_t>(random() >> 11);
    if (isFloat(declared.type)) {
      const double unit = std::ldexp(static_cast<double>(bits), -53);
      reals.push_back(range.lowest < 0 && declared.type != DType::Fp8UE8M0 ? 2 * unit - 1 : unit);
    } else {
      setInteger(tensor, i, lowest + bits % (highest - lowest + 1));
    }
  }
  // Stored together, as a block's scale depends on all of its values.
  if (!reals.empty()) storeElements<double>(tensor, 0, reals);
  return tensor;
}

}  // namespace

bool isValidOn(Model& model, std::span<const Tensor> inputs) {
  return model.evaluate(inputs).status == GraphStatus::Valid;
}

RandomInputs drawInputs(Model& model, uint64_t seed, int run) {
  std::seed_seq sequence{seed, seed >> 32, static_cast<uint64_t>(run)};
  std::mt19937_64 random(sequence);
  for (const TensorId id : model.traverser().linked().inputs) {
    const TensorDecl& input = model.traverser().linked().tensor(id);
    if (!isDynamic(input) || model.traverser().edition() == Edition::Tosa10) continue;
    throw CannotRun("input " + quote(input.name) + " has the dynamic shape " +
                    formatDeclaredShape(input) +
                    ": give a desc.json with inputs, or run tosa_assay infer-shapes first");
  }
  const int first = model.traverser().allTraversers().size() > 1 ? kFirstSmallRange : 0;
  for (RandomInputs inputs;; ++inputs.redraws) {
    const Range range = kRanges[first + inputs.redraws / kDrawsPerRange];
    inputs.tensors.clear();
    for (const TensorId id : model.traverser().linked().inputs) {
      inputs.tensors.push_back(draw(model.traverser().linked().tensor(id), range, random));
    }
    inputs.is_valid = isValidOn(model, inputs.tensors);
    if (inputs.is_valid || range.highest == 0) return inputs;
  }
}

}  // namespace assay
