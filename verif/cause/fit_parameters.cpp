#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "cause/datapath.h"
#include "cause/neighbours.h"
#include "cause/region.h"
#include "cause/solver.h"
#include "core/elements.h"
#include "core/shape.h"
#include "core/text.h"

namespace assay {
namespace {

/// What it takes to say that a number was solved for, and which.
constexpr double kSolvedBits = 9;
constexpr Interval kGains{0, 64};
/// A number is solved for only if it has this many elements to itself.
constexpr int64_t kMinElements = 8;
constexpr size_t kMaxNamedChannels = 8;
constexpr size_t kMaxNamedEntries = 4;

/// What it takes to tell an estimate from the value that it should have.
double bitsOf(const Estimate& estimate, double right, bool is_whole) {
  const double unit = std::max(estimate.radius, is_whole ? 1 : std::abs(estimate.value) * 0x1p-24);
  // A number with few digits is short however well it is known.
  const std::string text = fmt::format("{:e}", std::abs(estimate.value));
  const auto digits = static_cast<double>(text.find_last_not_of('0', text.find('e') - 1));
  return 2 + std::min(bitsFor(std::abs(estimate.value - right) / unit),
                      digits < 6 ? 2 + 3.3 * digits : 64);
}

Interval rangeOf(DType type) {
  const IntegerRange range = signedRange(std::min(bitWidth(type), 32));
  return {static_cast<double>(range.lowest), static_cast<double>(range.highest)};
}

/// A channel that the dump shows no error in may fit any number, as when all of it is clipped. Its
/// range would then accept any later fault there, so it is held near the errors of the others.
void narrowRightChannels(Estimates& found, const std::vector<bool>& is_wrong, double right,
                         bool is_whole) {
  constexpr double kMargin = 1.5;
  double reach = 0;
  for (size_t c = 0; c < found.size(); ++c) {
    if (is_wrong[c]) reach = std::max(reach, std::abs(found[c].value - right) - found[c].radius);
  }
  reach = is_whole ? std::ceil(kMargin * (reach + 1)) : kMargin * reach;
  for (size_t c = 0; c < found.size(); ++c) {
    if (is_wrong[c] || found[c].radius <= reach) continue;
    const double lower = std::max(found[c].value - found[c].radius, right - reach);
    const double upper = std::min(found[c].value + found[c].radius, right + reach);
    if (lower > upper) continue;
    const double middle = is_whole ? std::floor((lower + upper) / 2) : (lower + upper) / 2;
    found[c] = {middle, upper - middle};
  }
}

/// A kind of number that can be wrong.
struct Parameter {
  std::string_view name;
  /// With a place for the number.
  std::string effect;
  std::string target;
  std::string formula;
  Interval range;
  bool is_whole;
  double right;
};

class ParameterSolver {
 public:
  ParameterSolver(const Site& site, Faults& faults)
      : site_(site), operation_(site.operation()), def_(operation_.def()), faults_(faults) {}

  void solveAll() {
    for (size_t k = 0; k < operation_.operands.size(); ++k) solveOperand(k);
    solvePadding();
    if (unitOf(def_) == Unit::Average)
      solveOne({"pool-divisor", "divides by {}", target::kCount, "{}", {1, 65536}, true, 1});
    const DType type = operation_.type();
    if (def_.onlyMoves() && !site_.isLast()) return;
    std::vector<Parameter> parameters;
    if (isFloat(type)) {
      const std::vector<double> values = realsOf(site_.stage().value.value);
      double reach = 1;
      for (const double value : values)
        reach = std::isfinite(value) ? std::max(reach, 8 * std::abs(value)) : reach;
      parameters.push_back({"gain-error", "multiplies its result by {}", target::kResult, "v * {}",
                            kGains, false, 1});
      parameters.push_back({"offset-error",
                            "adds {} to its result",
                            target::kResult,
                            "v + {}",
                            {-reach, reach},
                            false,
                            0});
    } else if (type != DType::Bool) {
      const int width = bitWidth(type);
      const double reach = std::ldexp(1, std::min(width, site_.isLast() ? 32
                                                         : width > 32   ? 34
                                                                        : 24));
      parameters.push_back({"offset-error",
                            "adds {} to its result",
                            target::kResult,
                            fmt::format("saturate(v + {{}}, {})", width),
                            {-reach, reach},
                            true,
                            0});
    }
    if (def_.hasInput(Role::Bias)) parameters.back().name = "wrong-bias";
    if (hasDatapath(operation_) && (unitOf(def_) == Unit::Scale || unitOf(def_) == Unit::Average)) {
      const bool is_per_channel = operation_.node.attributes.per_channel;
      if (is_per_channel)
        parameters.push_back({"wrong-scale", "multiplies its scale by {}", operandName(def_, 1),
                              "v * {}", kGains, false, 1});
      if (!is_per_channel)
        solveOne({"wrong-scale", "multiplies its scale by {}",
                  unitOf(def_) == Unit::Scale ? operandName(def_, 1) : target::kSum, "v * {}",
                  kGains, false, 1});
    }
    for (const Parameter& parameter : parameters) {
      if (!solveOne(parameter)) solveEachChannel(parameter);
    }
  }

 private:
  static Edit editOf(const Parameter& parameter, const std::string& number) {
    return valueEdit(parameter.target, fmt::format(fmt::runtime(parameter.formula), number));
  }

  void add(std::string_view name, double bits, std::string effect, Edits edits) {
    Variants(faults_, name, kSolvedBits + bits).add(std::move(effect), std::move(edits)).is_fitted =
        true;
  }

  /// Returns whether the number holds for the whole tensor. If not, it may hold in a region.
  bool solveOne(const Parameter& parameter) {
    const auto edits = [&](const Estimates& values) {
      return Edits{editOf(parameter, values[0].formula())};
    };
    for (const bool is_regional : {false, true}) {
      const std::optional<Estimates> found = solve(site_, {.range = parameter.range,
                                                           .is_whole = parameter.is_whole,
                                                           .edits = edits,
                                                           .is_regional = is_regional});
      if (!found) continue;
      const Estimate& estimate = found->front();
      add(parameter.name, bitsOf(estimate, parameter.right, parameter.is_whole),
          fmt::format(fmt::runtime(parameter.effect), estimate.words()), edits(*found));
      return !is_regional;
    }
    return false;
  }

  void solveOperand(size_t index) {
    const Tensor& operand = operation_.operand(index);
    const DType type = operand.type();
    if (operand.size() > 1 || type == DType::Bool) return;
    const Role role = operation_.roleOf(index);
    const std::string name = operandName(def_, index);
    const double right = realAt(operand, 0);
    Parameter parameter{"wrong-constant",
                        fmt::format("takes {} as {{}}, not {}", name, formatElement(operand, 0)),
                        name,
                        "{}",
                        rangeOf(type),
                        !isFloat(type),
                        right};
    if (role == Role::InputZeroPoint || role == Role::WeightZeroPoint ||
        role == Role::OutputZeroPoint) {
      if (!hasDatapath(operation_)) return;
      parameter.name = "wrong-zero-point";
      parameter.range = bitWidth(type) <= 8 ? Interval{-512, 512} : Interval{-65536, 65536};
    } else if (role != Role::Data && role != Role::PadValue) {
      return;
    } else if (isFloat(type) || bitWidth(type) > 16) {
      // A small constant, such as an epsilon, is first looked for at its own size and sign.
      parameter.range = {std::min(0.0, 1024 * right), std::max(0.0, 1024 * right)};
      if (isFloat(type) && std::isnormal(right) && solveOne(parameter)) return;
      const double reach = 64 * std::abs(right) + 256;
      if (!std::isfinite(reach)) return;
      parameter.range = {std::max(-reach, -0x1p31), std::min(reach, 0x1p31 - 1)};
    }
    solveOne(parameter);
  }

  void solvePadding() {
    const DType type = operation_.operand(0).type();
    if (!canEditWindow(operation_) || isFloat(type)) return;
    const auto edits = [](const Estimates& values) {
      return Edits{{.kind = Edit::Kind::Window, .fill = values[0].value}};
    };
    const std::optional<Estimates> found =
        solve(site_, {.range = rangeOf(type), .is_whole = true, .edits = edits});
    if (found && found->front().radius == 0)
      add("padding-value", bitWidth(type),
          fmt::format("reads raw {} outside its input", found->front().value), edits(*found));
  }

  void solveEachChannel(const Parameter& parameter) {
    const int64_t channels = channelsOf(operation_.shape());
    if (channels == 1 || site_.evidence.actual().size() < kMinElements * channels) return;
    Unknowns unknowns{static_cast<size_t>(channels), site_.model.trace(site_.position),
                      parameter.range, parameter.is_whole, [&](const Estimates& values) {
                        return Edits{editOf(parameter, listFormula(values, "c"))};
                      }};
    if (unknowns.owners.empty()) return;
    for (int64_t& owner : unknowns.owners) owner = owner < 0 ? owner : owner % channels;
    std::optional<Estimates> found = solve(site_, unknowns);
    if (!found) return;

    std::vector<bool> is_wrong(channels);
    for (const int64_t index : site_.evidence.wrong()) is_wrong[unknowns.owners[index]] = true;
    // If most channels are off, the others may be too, by less than the dump shows.
    const bool are_all_off = 2 * std::ranges::count(is_wrong, true) > channels;
    if (are_all_off) narrowRightChannels(*found, is_wrong, parameter.right, parameter.is_whole);
    std::vector<int64_t> struck;
    double bits = 2;
    for (int64_t c = 0; c < channels; ++c) {
      if (!is_wrong[c] && !are_all_off) (*found)[c] = {parameter.right};
      if (!is_wrong[c] && !are_all_off) continue;
      struck.push_back(c);
      bits += bitsOf((*found)[c], parameter.right, parameter.is_whole) +
              (are_all_off ? 1 : bitsFor(static_cast<double>(channels)));
    }
    std::string effect =
        fmt::format(fmt::runtime(parameter.effect),
                    struck.size() == 1 ? (*found)[struck[0]].words() : "a constant");
    if (struck.size() == 1) {
      effect += fmt::format(", in channel {}", struck[0]);
    } else {
      const bool are_named =
          struck.size() <= kMaxNamedChannels || struck.back() - struck[0] + 1 == std::ssize(struck);
      effect += are_all_off ? ", another in each channel"
                            : ", another in each of " +
                                  (are_named ? "channels " + listNumbers(struck)
                                             : fmt::format("{} channels", struck.size()));
    }
    add(parameter.name, bits, effect, unknowns.edits(*found));
  }

  const Site& site_;
  const Operation& operation_;
  const OpDef& def_;
  Faults& faults_;
};

/// What the device gives for each value of a byte, with what the span should give.
struct Entry {
  double given;
  double right;
};
using Function = std::map<int64_t, Entry>;

/// Nothing unless the device's result depends on the key alone.
std::optional<Function> functionOf(const Evidence& evidence, const Tensor& keys,
                                   const std::vector<int64_t>& places) {
  Function function;
  for (int64_t i = 0; i < std::ssize(places); ++i) {
    if (evidence.stateAt(i) == ElementState::NotDumped) continue;
    const Entry entry{realAt(evidence.actual(), i), realAt(evidence.expected().value, i)};
    if (places[i] < 0 || !evidence.isKnown(i)) return {};
    if (function.try_emplace(integerAt(keys, places[i]), entry).first->second.given != entry.given)
      return {};
  }
  // Each entry is read from one element, and the others test it.
  if (std::ssize(places) < 3 * std::ssize(function)) return {};
  return function;
}

/// A value that the dump never had lies between its neighbours, if the function is monotone.
Estimates tableOf(const Function& function, bool is_monotone, bool rises, DType type) {
  Interval range = rangeOf(type);
  const auto [lowest, highest] = std::ranges::minmax_element(
      function, {}, [](const auto& point) { return point.second.given; });
  if (isFloat(type)) range = {lowest->second.given, highest->second.given};
  Estimates table;
  for (int64_t key = -128; key < 128; ++key) {
    const auto above = function.lower_bound(key);
    double a = rises ? range.lower : range.upper;
    double b = rises ? range.upper : range.lower;
    if (is_monotone && above != function.begin()) a = std::prev(above)->second.given;
    if (is_monotone && above != function.end()) b = above->second.given;
    if (function.contains(key)) a = b = above->second.given;
    table.push_back({(a + b) / 2, std::abs(b - a) / 2});
  }
  return table;
}

}  // namespace

void solveParameters(const Site& site, Faults& faults) {
  const bool has_unknowns = std::ranges::any_of(
      site.evidence.wrong(), [&](int64_t i) { return !site.evidence.isKnown(i); });
  if (!has_unknowns && !isBlockScaled(site.operation().type()))
    ParameterSolver(site, faults).solveAll();
}

void readFunction(const Site& site, Faults& faults) {
  const Operation& operation = site.operation();
  const Tensor& keys = operation.operand(0);
  const Tensor& actual = site.evidence.actual();
  if (!operation.isElementwise() || keys.type() != DType::Int8 || keys.size() != actual.size())
    return;
  const std::vector<int64_t> places = site.model.trace(site.position);
  if (places.empty() || !std::ranges::is_sorted(places)) return;
  const std::optional<Function> function = functionOf(site.evidence, keys, places);
  if (!function || function->size() < 2) return;

  std::vector<double> given;
  std::vector<int64_t> changed;
  for (const auto& [key, entry] : *function) {
    given.push_back(entry.given);
    if (entry.given != entry.right) changed.push_back(key);
  }
  if (std::ranges::min(given) == std::ranges::max(given)) return;
  const std::optional<size_t> table = operation.def().findInput(Role::Table);
  if (table && site.isLast() && changed.size() <= kMaxNamedEntries) {
    std::string formula;
    std::vector<std::string> entries;
    for (const int64_t key : changed) {
      formula += fmt::format("i == {} ? {} : ", key + 128, function->at(key).given);
      entries.push_back(fmt::format("entry {} as {}", key + 128, function->at(key).given));
    }
    Variants(faults, "wrong-function", 4 + 16.0 * static_cast<double>(changed.size()))
        .add("reads " + join(entries),
             valueEdit(operandName(operation.def(), *table), formula + "v"))
        .is_fitted = true;
    return;
  }
  const bool rises = std::ranges::is_sorted(given);
  const bool is_monotone = rises || std::ranges::is_sorted(given, std::greater());
  const LinkedBlock& block = site.evidence.origin().span.block();
  const std::string& key_name = block.node(site.stage().node).inputs[0];
  const double bits = kSolvedBits + static_cast<double>(function->size()) * (is_monotone ? 2 : 8);
  Fault& fault =
      Variants(faults, "wrong-function", bits)
          .add(fmt::format("gives another function of {}: the dump has {} of its 256 values, and "
                           "{} of them differ",
                           quote(key_name), function->size(), changed.size()),
               {site.isLast() ? operandEdit(target::kResult, operandName(operation.def(), 0))
                              : tensorEdit(target::kResult, key_name, operation.operands[0]),
                valueEdit(target::kResult,
                          listFormula(tableOf(*function, is_monotone, rises, actual.type()),
                                      "v + 128"))});
  fault.is_fitted = true;
  fault.stages = {site.model.last()};
}

}  // namespace assay
