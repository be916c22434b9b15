#include "findings/waivers.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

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
  if (key != "tensor" && key != "operator" && key != "cause" && key != "case" && key != "reason") {
    throw CannotRun(fmt::format("{} is none of tensor, operator, cause, case, max_error and reason",
                                quote(key)));
  }
  if (!value.is_string()) throw CannotRun(fmt::format("{} must be a string", key));
  const auto text = value.get<std::string>();
  if (key == "tensor") waiver.tensor = text;
  if (key == "operator") waiver.op = toUpper(text);
  if (key == "cause") waiver.cause = toLower(text);
  if (key == "case") waiver.test_case = text;
  if (key == "reason") waiver.reason = text;
}

Waiver parseWaiver(const Json& entry) {
  if (entry.is_string()) return parseWaiver(Json::object({{"tensor", entry}}));
  if (!entry.is_object()) throw CannotRun("it must be an object or a tensor's name");
  Waiver waiver;
  for (const auto& [key, value] : entry.items()) setField(waiver, key, value);
  if (!waiver.tensor && !waiver.op && !waiver.cause && !waiver.test_case) {
    throw CannotRun("it must name a tensor, an operator, a cause or a case");
  }
  if (waiver.op && !waiver.op->empty() && !opNamed(*waiver.op)) {
    throw CannotRun(fmt::format("{} is no operator", quote(*waiver.op)));
  }
  return waiver;
}

bool hasOnlyFiniteErrors(const OriginFinding& origin) {
  int64_t finite = 0;
  for (const HistogramBin& bin : origin.histogram) finite += bin.count;
  // A backend that failed gave no element, and so no error that could be small.
  return finite > 0 && finite == origin.wrong_elements;
}

/// Whether the cause strikes no other kind of operator. An unknown one may lie anywhere in the
/// span, and one that strikes the stored tensor is the fault of its producer.
bool strikesOnly(const std::string& op, const CauseFinding& cause, const OriginFinding& origin,
                 const TensorFinding& tensor) {
  const bool is_explained = cause.name != CauseFinding().name;
  if (origin.suspects.empty() || (is_explained && cause.node < 0)) return tensor.op == op;
  return std::ranges::all_of(origin.suspects, [&](const Suspect& suspect) {
    const bool is_struck =
        suspect.node == cause.node || std::ranges::count(cause.nodes, suspect.node) > 0;
    return (is_explained && (!is_struck || suspect.block != tensor.block)) || suspect.op == op;
  });
}

/// Whether no fault that fits the device's tensor lies in another kind of operator.
bool liesIn(const std::string& op, const OriginFinding& origin, const TensorFinding& tensor) {
  // A failure that takes several operators is laid at the last, but may be the fault of any.
  if (origin.backend_stderr && origin.subgraph.size() > 1) return false;
  const auto fits = [&](const CauseFinding& cause) {
    return strikesOnly(op, cause, origin, tensor);
  };
  return fits(origin.cause) && std::ranges::all_of(origin.alternatives, fits);
}

std::string faultyOperatorOf(const OriginFinding& origin, const TensorFinding& tensor) {
  if (liesIn(tensor.op, origin, tensor)) return tensor.op;
  std::set<std::string> kinds;
  for (const Suspect& suspect : origin.suspects) kinds.insert(suspect.op);
  const auto found = std::ranges::find_if(
      kinds, [&](const std::string& op) { return liesIn(op, origin, tensor); });
  return found == kinds.end() ? "" : *found;
}

}  // namespace

WaiverSubject waiverSubjectOf(const OriginFinding& origin, const TensorFinding& tensor) {
  WaiverSubject subject{tensor.name, faultyOperatorOf(origin, tensor), origin.cause.name};
  if (hasOnlyFiniteErrors(origin)) subject.max_error = origin.max_error;
  return subject;
}

bool accepts(const Waiver& waiver, const WaiverSubject& subject) {
  if (subject.tensor.empty() && (waiver.tensor || (!waiver.cause && !waiver.test_case)))
    return false;
  if (waiver.test_case &&
      (!subject.test_case || !matchesPattern(*waiver.test_case, *subject.test_case)))
    return false;
  if (waiver.tensor && !matchesPattern(*waiver.tensor, subject.tensor)) return false;
  if (waiver.op && (subject.op.empty() || *waiver.op != subject.op)) return false;
  if (waiver.cause && *waiver.cause != subject.cause) return false;
  return !waiver.max_error || (subject.max_error && *subject.max_error <= *waiver.max_error);
}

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
  const WaiverSubject subject = waiverSubjectOf(origin, tensor);
  return std::ranges::any_of(waivers,
                             [&](const Waiver& waiver) { return accepts(waiver, subject); });
}

void applyWaivers(const std::vector<Waiver>& waivers, Findings& findings) {
  for (size_t number = 1; number <= waivers.size(); ++number) {
    const Waiver& waiver = waivers[number - 1];
    // The file may serve a suite as well, and only that can tell whether such a waiver is stale.
    if (waiver.test_case) continue;
    bool is_used = false;
    for (OriginFinding& origin : findings.origins) {
      if (!accepts(waiver, waiverSubjectOf(origin, findings.tensors[origin.tensor]))) continue;
      is_used = true;
      if (!origin.waiver) origin.waiver = waiver.reason;
    }
    if (!is_used) findings.advice.push_back(fmt::format("Waiver {} accepts no origin.", number));
  }
}

}  // namespace assay
