#include "locate/reading_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/elements.h"
#include "core/text.h"
#include "dump/readings.h"
#include "locate/pattern.h"

namespace assay {
namespace {

/// A wrong layout shows in the first tensors that it touches, unless they are faulty as well.
constexpr int kTensorsToTry = 4;
/// A misread tensor is mostly wrong, though after a ReLU many misplaced zeros still agree.
constexpr int64_t kOneWrongIn = 8;

/// Empty if all pieces fit their sources.
std::string misfitOf(const StoredTensor& tensor) {
  try {
    for (const Piece& piece : tensor.pieces) {
      withSourceName(piece.source->name(), [&] { requireFit(piece, tensor.type); });
    }
  } catch (const CannotRun& error) {
    return error.what();
  }
  return {};
}

/// An array with a shape leaves no doubt, unless another order of its axes has the same shape.
bool describesItself(const StoredTensor& tensor) {
  const Piece& piece = tensor.pieces.front();
  const std::optional<ArrayOutline>& array = piece.source->outline().array;
  const Shape& shape = tensor.view;
  if (!array || piece.offset || array->may_be_bits ||
      storageBytes(array->type) != storageBytes(tensor.type))
    return false;
  if (shape.size() != 4) return array->shape == shape;
  const auto without_ones = [](Shape sizes) {
    std::erase(sizes, 1);
    return sizes;
  };
  const bool has_one_order = shape[3] == 1 || shape[1] * shape[2] == 1;
  return array->shape.size() >= 4 &&
         (has_one_order ||
          without_ones(shape) != without_ones({shape[0], shape[3], shape[1], shape[2]}));
}

/// How far the text's digits may be from a value of that size.
double roundingOf(const TextOutline& text, double value) {
  const double leading_place = value == 0 ? -HUGE_VAL : std::floor(std::log10(std::abs(value)));
  return std::pow(10, std::max(static_cast<double>(text.finest_place),
                               leading_place + 1 - static_cast<double>(text.digits))) /
         2;
}

/// The largest error, if the rounding of decimal text explains most differences, and else 0.
double errorOfRoundedText(const TextOutline& text, const Tensor& expected,
                          const DeviceTensor& device) {
  int64_t different = 0;
  int64_t explained = 0;
  double largest = 0;
  for (int64_t i = 0; i < expected.size(); ++i) {
    const double value = realAt(expected, i);
    const double error = std::abs(realAt(device.values, i) - value);
    if (device.stateAt(i) != ElementState::Known || !(error > 0)) continue;
    ++different;
    // Reading the text rounds once more.
    if (error > 2 * roundingOf(text, value)) continue;
    ++explained;
    largest = std::max(largest, roundingOf(text, value));
  }
  return explained * 10 >= different * 9 ? largest : 0;
}

class ReadingCheck {
 public:
  ReadingCheck(const Dump& dump, const Replay& replay, ReadingTrust trust)
      : dump_(dump), replay_(replay), trust_(trust) {}

  std::vector<std::string> run() {
    bool may_be_misread = false;
    for (const DumpedTensor& tensor : dump_.tensors()) {
      const StoredTensor& stored = dump_.storedAs(tensor.key);
      if (std::string misfit = misfitOf(stored); !misfit.empty()) {
        misfits_.emplace(tensor.key, std::move(misfit));
      } else {
        may_be_misread = may_be_misread || !describesItself(stored);
      }
    }
    if (misfits_.empty() && (trust_.trusts_flags || !may_be_misread)) return {};

    const int64_t wrong = countWrongTensors("", true);
    if (!misfits_.empty()) throw CannotRun(misfits_.begin()->second);
    for (const std::vector<std::string>& readings : suggestions_) {
      const int64_t wrong_then = countWrongTensors(readings[0], false);
      if (wrong_then * 2 > wrong) continue;
      refuseFile(
          dump_.path(),
          fmt::format("{}: as read now the dump has {} origin{}, and with {} it has {}. Add "
                      "that, or --trust-flags if the device is at fault",
                      adviceOn(readings), wrong, wrong == 1 ? "" : "s", readings[0], wrong_then));
    }
    return std::move(notes_);
  }

 private:
  static std::string adviceOn(const std::vector<std::string>& readings) {
    std::string advice = "the values fit " + describeReading(readings[0]);
    if (readings.size() == 1) return advice;
    return fmt::format("{}, and just as well {}", advice, describeReading(readings[1]));
  }

  /// Each tensor is held to what the device's own earlier tensors give.
  int64_t countWrongTensors(const std::string& flags, bool looks_for_readings) {
    int64_t count = 0;
    replay_.run(
        [&](const Place& /*place*/, TensorId /*id*/, const std::string& key, Tensor& value) {
          if (!dump_.has(key) || !Pattern::suits(value)) return;
          if (misfits_.contains(key)) return adviseOnMisfit(key, value);
          if (!misfits_.empty()) {
            value = valuesToGoOnWith(value, dump_.load(key));
            return;
          }
          const std::optional<DeviceTensor> other =
              flags.empty() ? std::nullopt : dump_.loadWith(key, flags);
          const DeviceTensor device = other ? *other : dump_.load(key);
          if (device.states.empty() && identical(device.values, value)) return;
          const Pattern pattern(value);
          const Similarity similarity = pattern.compare(device);
          count += similarity.wrong > 0 ? 1 : 0;
          if (looks_for_readings) lookInto(key, pattern, device, similarity);
          value = valuesToGoOnWith(value, device);
        });
    return count;
  }

  void adviseOnMisfit(const std::string& key, const Tensor& expected) {
    if (++tried_ > kTensorsToTry) return;
    const std::vector<std::string> readings = bestReadings(key, Pattern(expected), std::nullopt);
    if (!readings.empty()) throw CannotRun(misfits_[key] + "; " + adviceOn(readings));
  }

  void lookInto(const std::string& key, const Pattern& pattern, const DeviceTensor& device,
                const Similarity& as_given) {
    Source& source = *dump_.storedAs(key).pieces.front().source;
    const std::optional<TextOutline>& text = source.outline().text;
    if (text && text->radix == 10 && isFloat(device.values.type()) && !trust_.has_limits) {
      if (const double error = errorOfRoundedText(*text, pattern.expected(), device); error > 0) {
        refuseFile(
            source.name(),
            fmt::format(
                "its numbers have too few digits to be held to the specification, and are "
                "right only to within {:g}. Print them with %.9g, or set a limit with --allow",
                error));
      }
    }
    // In text, just the negative words may be misread.
    const bool is_far_off = as_given.wrong * kOneWrongIn >= as_given.compared || text;
    if (as_given.wrong == 0 || !is_far_off || ++tried_ > kTensorsToTry) return;
    const std::vector<std::string> readings = bestReadings(key, pattern, as_given);
    if (!readings.empty() && std::ranges::count(suggestions_, readings) == 0)
      suggestions_.push_back(readings);
    if (!readings.empty() || as_given.share >= 0.5) return;
    for (const std::string& flags : otherReadingsOf(dump_.storedAs(key))) {
      if (!flags.starts_with("--format=") || flags.find(' ') != std::string::npos) continue;
      notes_.push_back(
          fmt::format("{} could also be read with {}. Its values are wrong either way, so they do "
                      "not tell which is meant.",
                      quote(source.name()), describeReading(flags)));
      break;
    }
  }

  /// The flags under which the most elements are right, and a second if it has as many right with
  /// as few flags. None unless that is far better than `as_given`, or mostly right.
  std::vector<std::string> bestReadings(const std::string& key, const Pattern& pattern,
                                        const std::optional<Similarity>& as_given) const {
    const auto flag_count = [](const std::string& flags) { return std::ranges::count(flags, ' '); };
    std::vector<std::string> best;
    int64_t most_right = as_given ? as_given->compared - as_given->wrong : 0;
    for (const std::string& flags : otherReadingsOf(dump_.storedAs(key))) {
      const bool is_all_right = most_right == pattern.expected().size();
      if (is_all_right && !best.empty() && flag_count(flags) > flag_count(best[0])) break;
      const std::optional<DeviceTensor> device = dump_.loadWith(key, flags);
      if (!device) continue;
      const Similarity similarity = pattern.compare(*device);
      const int64_t right = similarity.compared - similarity.wrong;
      const bool is_good =
          as_given ? similarity.wrong * 2 <= as_given->wrong
                   : similarity.agrees() || (similarity.wrong <= right && similarity.share >= 0.5);
      if (!is_good || right < most_right) continue;
      if (right > most_right) {
        best = {flags};
      } else if (best.size() == 1 && flag_count(flags) == flag_count(best[0])) {
        best.push_back(flags);
      }
      most_right = right;
    }
    return best;
  }

  const Dump& dump_;
  const Replay& replay_;
  ReadingTrust trust_;
  /// The error of each tensor whose file does not fit it.
  std::map<std::string, std::string> misfits_;
  int tried_ = 0;
  std::vector<std::vector<std::string>> suggestions_;
  std::vector<std::string> notes_;
};

}  // namespace

std::vector<std::string> checkReadings(const Dump& dump, const Replay& replay, ReadingTrust trust) {
  return ReadingCheck(dump, replay, trust).run();
}

}  // namespace assay
