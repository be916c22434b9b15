#include "testcase/input_range.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "core/float_format.h"
#include "core/text.h"
#include "graph/origin.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace {

std::string trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(" \t") - first + 1));
}

template <class T>
std::optional<T> numberIn(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<Range> integerEnd(std::string_view text) {
  if (const auto exact = numberIn<int64_t>(text)) return Range::integer(*exact);
  // Such as 1e6 or 255.0.
  const auto real = numberIn<double>(text);
  if (!real || !(std::abs(*real) < 0x1p53) || *real != std::floor(*real)) return std::nullopt;
  return Range::integer(static_cast<int64_t>(*real));
}

std::optional<Range> realEnd(std::string_view text, DType type) {
  const auto value = numberIn<double>(text);
  if (!value) return std::nullopt;
  const double rounded = roundTo(type, *value);
  const bool is_lost = std::isnan(rounded) || std::isinf(rounded) != std::isinf(*value) ||
                       (rounded == 0 && *value != 0);
  return is_lost ? std::nullopt : std::optional(Range::real(rounded));
}

}  // namespace

InputRange parseInputRange(std::string_view text) {
  // A tensor's name may hold both signs, as in "input:0", but a number holds neither.
  const size_t equals = text.rfind('=');
  const size_t colon = equals == std::string_view::npos ? equals : text.find(':', equals);
  if (colon == std::string_view::npos || equals == 0)
    throw CannotRun(fmt::format("--range {} does not have the form NAME=LOW:HIGH", quote(text)));
  return {std::string(text.substr(0, equals)), trimmed(text.substr(equals + 1, colon - equals - 1)),
          trimmed(text.substr(colon + 1))};
}

void requireKnownInputs(const Block& block, std::span<const InputRange> ranges) {
  for (const InputRange& range : ranges) {
    if (std::ranges::find(block.inputs, range.name) == block.inputs.end()) {
      throw CannotRun(fmt::format("--range names {}, but the graph's inputs are {}",
                                  quote(range.name),
                                  block.inputs.empty() ? "none" : quoteList(block.inputs)));
    }
    if (std::ranges::count(ranges, range.name, &InputRange::name) > 1)
      throw CannotRun(fmt::format("--range names {} twice", quote(range.name)));
  }
}

Range rangeOfInput(const TensorDecl& input, std::span<const InputRange> ranges) {
  const Range whole = isUnsigned(input) ? Range::integers(unsignedRange(bitWidth(input.type)))
                                        : finiteValues(input.type);
  const auto given = std::ranges::find(ranges, input.name, &InputRange::name);
  if (given == ranges.end()) return whole;

  const auto end_of = [&](const std::string& text) {
    const auto end = whole.is_real ? realEnd(text, input.type) : integerEnd(text);
    if (end && (whole.is_real || whole.contains(*end))) return *end;
    throw CannotRun(fmt::format("--range for {}: {} is no value of {}, which runs from {}",
                                quote(input.name), quote(text), nameOf(input.type),
                                formatRange(whole)));
  };
  const Range low = end_of(given->low);
  const Range high = end_of(given->high);
  if (low.lowest > high.lowest) {
    throw CannotRun(fmt::format("--range for {}: the low end {} is above the high end {}",
                                quote(input.name), given->low, given->high));
  }
  return whole.is_real ? join(low, high) : Range::integers(low.lowest, high.lowest);
}

}  // namespace assay
