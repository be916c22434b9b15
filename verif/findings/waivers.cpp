#include "findings/waivers.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "bounds/tolerance.h"
#include "core/text.h"
#include "graph/op.h"
#include "io/json.h"

namespace assay {
namespace {

void setField(Waiver& waiver, const std::string& key, const Json& value) {
  if (key == "max_error") {
    if (!value.is_number() || value.get<double>() < 0) {
      throw CannotRun("max_error must be a number from 0 up");
    }
    waiver.max_error = value.get<double>();
    return;
  }
  std::string* field = key == "tensor"     ? &waiver.tensor
                       : key == "operator" ? &waiver.op
                       : key == "cause"    ? &waiver.cause
                       : key == "reason"   ? &waiver.reason
                                           : nullptr;
  if (field == nullptr) {
    throw CannotRun(
        fmt::format("{} is none of tensor, operator, cause, max_error and reason", quote(key)));
  }
  if (!value.is_string()) throw CannotRun(fmt::format("{} must be a string", key));
  *field = value.get<std::string>();
}

Waiver parseWaiver(const Json& entry) {
  if (entry.is_string()) return parseWaiver(Json::object({{"tensor", entry}}));
  if (!entry.is_object()) throw CannotRun("it must be an object or a tensor's name");
  Waiver waiver;
  for (const auto& [key, value] : entry.items()) setField(waiver, key, value);
  if (waiver.tensor.empty() && waiver.op.empty() && waiver.cause.empty()) {
    throw CannotRun("it must name a tensor, an operator or a cause");
  }
  if (!waiver.op.empty() && !opNamed(waiver.op)) {
    throw CannotRun(fmt::format("{} is no operator", quote(waiver.op)));
  }
  return waiver;
}

bool hasOnlyFiniteErrors(const OriginFinding& origin) {
  int64_t finite = 0;
  for (const HistogramBin& bin : origin.histogram) finite += bin.count;
  return finite == origin.wrong_elements;
}

bool accepts(const Waiver& waiver, const OriginFinding& origin, const TensorFinding& tensor) {
  if (!waiver.tensor.empty() && !matchesPattern(waiver.tensor, tensor.name)) return false;
  if (!waiver.op.empty() && !tensor.op.empty() && toUpper(waiver.op) != tensor.op) return false;
  if (!waiver.cause.empty() && toLower(waiver.cause) != origin.cause.name) return false;
  return !waiver.max_error ||
         (origin.max_error <= *waiver.max_error && hasOnlyFiniteErrors(origin));
}

}  // namespace

std::vector<Waiver> readWaivers(const Path& path) {
  const Json file = readJsonFile(path);
  if (!file.is_object() || !file.contains("waivers") || !file["waivers"].is_array()) {
    refuseFile(path, "a waiver file must be an object with a list \"waivers\"");
  }
  std::vector<Waiver> waivers;
  for (const Json& entry : file["waivers"]) {
    try {
      waivers.push_back(parseWaiver(entry));
    } catch (const CannotRun& trouble) {
      refuseFile(path, fmt::format("waiver {}: {}", waivers.size() + 1, trouble.what()));
    }
  }
  return waivers;
}

bool isWaived(const std::vector<Waiver>& waivers, const OriginFinding& origin,
              const TensorFinding& tensor) {
  return std::ranges::any_of(waivers,
                             [&](const Waiver& waiver) { return accepts(waiver, origin, tensor); });
}

void applyWaivers(const std::vector<Waiver>& waivers, Findings& findings) {
  for (size_t number = 1; number <= waivers.size(); ++number) {
    const Waiver& waiver = waivers[number - 1];
    bool is_used = false;
    for (OriginFinding& origin : findings.origins) {
      if (!accepts(waiver, origin, findings.tensors[origin.tensor])) continue;
      is_used = true;
      if (!origin.waiver) origin.waiver = waiver.reason;
    }
    if (!is_used) findings.advice.push_back(fmt::format("Waiver {} accepts no origin.", number));
  }
}

}  // namespace assay
