#include "findings/reading_hint.h"

#include <fmt/format.h>

#include <algorithm>

namespace assay {
namespace {

/// A misread tensor is mostly wrong, though after a ReLU many misplaced zeros still agree.
constexpr int64_t kOneWrongIn = 8;

}  // namespace

DeviceTensor DumpRun::load(const std::string& key) const {
  std::optional<DeviceTensor> other = flags_.empty() ? std::nullopt : dump_.loadWith(key, flags_);
  return other ? std::move(*other) : dump_.load(key);
}

std::string betterReading(const Dump& dump, const Origin& origin) {
  const Judgement as_given = judge(origin.expected(), origin.device);
  if (as_given.wrong * kOneWrongIn < as_given.dumped) return {};
  std::string best;
  int64_t limit = as_given.wrong / 2 + 1;
  for (const std::string& flags : dump.otherReadings(origin.key)) {
    const std::optional<DeviceTensor> other = dump.loadWith(origin.key, flags);
    if (!other) continue;
    const int64_t wrong = std::ssize(wrongElements(origin.expected(), *other, limit));
    if (wrong >= limit) continue;
    best = flags;
    limit = wrong;
    if (wrong == 0) break;
  }
  return best;
}

void refuseIfMisread(const Dump& dump, const std::string& flags, Model& model,
                     std::span<const Tensor> inputs, const DiffOptions& options) {
  const auto count_origins = [&](const std::string& reading) {
    const DiffResult result = diffRun(model, inputs, DumpRun(dump, reading),
                                      {.model = options.model, .tolerances = options.tolerances});
    return std::ranges::count(result.tensors, TensorState::Origin, &TensorFinding::state);
  };
  const int64_t as_given = count_origins("");
  const int64_t with_flags = count_origins(flags);
  if (as_given == 0 || with_flags * 2 > as_given) return;
  refuseFile(dump.path(),
             fmt::format("the values fit {0}: as read now the dump has {1} origin{2}, and with {0} "
                         "it has {3}. Add that, or --trust-flags if the device is at fault",
                         flags, as_given, as_given == 1 ? "" : "s", with_flags));
}

}  // namespace assay
