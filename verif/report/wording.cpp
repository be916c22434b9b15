#include "report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"

namespace assay {
namespace {

std::string withCommas(int64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string errorShare(double share) {
  return share < 1 ? fmt::format("{:.2g}%", std::min(share * 100, 99.0)) : "any size";
}

std::string bandPhrase(const LegalBand& band) {
  const std::string lowest = fmt::format("{:.0f}", band.lowest);
  const std::string highest = fmt::format("{:.0f}", band.highest);
  return fmt::format(
      "legal devices reach {} dB here, and this one has {}",
      lowest == highest ? lowest : lowest + " to " + highest,
      std::isfinite(band.device) ? fmt::format("{:.1f} dB", band.device) : "no error");
}

}  // namespace

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", withCommas(count), noun, count == 1 ? "" : "s");
}

std::string percent(double share) {
  if (share <= 0 || share >= 1) return share <= 0 ? "0%" : "100%";
  return fmt::format("{:.3g}%", std::min(share * 100, 99.9));
}

std::string causeLine(const CauseFinding& cause) {
  return cause.description.empty() ? cause.name : cause.name + ": " + cause.description;
}

std::string errorLine(const OriginFinding& origin) {
  const auto share =
      static_cast<double>(origin.wrong_elements) / static_cast<double>(origin.dumped_elements);
  std::string line = fmt::format("{} of {} ({})", withCommas(origin.wrong_elements),
                                 counted(origin.dumped_elements, "element"), percent(share));
  if (origin.max_error > 0) {
    const bool is_whole = origin.max_error == std::floor(origin.max_error);
    line += fmt::format(", by up to {:.{}g}", origin.max_error, is_whole ? 15 : 4);
  }
  if (origin.times_bound > 0) line += fmt::format(", {:.4g} times the bound", origin.times_bound);
  if (origin.unknown_elements > 0)
    line += fmt::format("; {} X", withCommas(origin.unknown_elements));
  if (origin.unwritten_elements > 0)
    line += fmt::format("; {} never written", withCommas(origin.unwritten_elements));
  return line;
}

std::string groundsLine(const TensorFinding& tensor) {
  const Grounds& grounds = tensor.grounds;
  if (grounds.basis == Basis::Exact && !grounds.band) return {};
  std::string line = grounds.basis == Basis::Exact    ? "by its values, which are the model's"
                     : grounds.basis == Basis::Bound  ? "by the specification's bound"
                     : grounds.basis == Basis::Trials ? "by trials of sampled rounding"
                                                      : "by the limit that was set";
  if (grounds.basis == Basis::Exact && !tensor.hasPassed()) line = "by its X values";
  if (grounds.band) {
    line += ": " + bandPhrase(*grounds.band);
  } else if (grounds.basis == Basis::Trials && !isFloat(tensor.type)) {
    line += ": only near ties in the values that it is made from may go either way";
  }
  if (tensor.hasPassed() && grounds.hidden_error.value_or(0) > 0) {
    line += fmt::format("; an error of {} could hide", errorShare(*grounds.hidden_error));
  }
  return line;
}

std::string hiddenErrorLine(const Findings& findings) {
  if (findings.verdict != Verdict::Match) return {};
  const TensorFinding* widest = nullptr;
  const TensorFinding* rounded = nullptr;
  for (const TensorFinding& tensor : findings.tensors) {
    const std::optional<double> hidden = tensor.grounds.hidden_error;
    if (!tensor.hasPassed()) continue;
    if (!hidden && tensor.grounds.basis == Basis::Trials) rounded = &tensor;
    if (hidden.value_or(0) > (widest != nullptr ? *widest->grounds.hidden_error : 0))
      widest = &tensor;
  }
  std::vector<std::string> sentences;
  if (widest != nullptr) {
    sentences.push_back(fmt::format("An error of {} could have hidden in {}.",
                                    errorShare(*widest->grounds.hidden_error),
                                    quote(widest->name)));
  }
  if (rounded != nullptr) {
    sentences.push_back(fmt::format(
        "Any error that leaves {} as it is could have hidden before it.", quote(rounded->name)));
  }
  return join(sentences, " ");
}

std::string problemLine(const Unjudged& unjudged, const Findings& findings) {
  const bool is_one_of_several = unjudged.dump >= 0 && findings.dumps.size() > 1;
  const std::string where =
      is_one_of_several ? " in " + printable(findings.dumps[unjudged.dump].path) : "";
  const std::string name = quote(unjudged.tensor);
  if (unjudged.kind == Unjudged::Kind::Run) {
    return fmt::format("No result of any operator was observed{}.", where);
  }
  if (unjudged.kind == Unjudged::Kind::Undecidable) {
    return fmt::format("{} is undecidable{}: {}.", name, where, printable(unjudged.reason));
  }
  if (unjudged.coverage == 0) return fmt::format("The output {} was not observed{}.", name, where);
  return fmt::format("Only {} of the output {} was observed{}.", percent(unjudged.coverage), name,
                     where);
}

std::string remedyLine(const Unjudged& unjudged, const Findings& findings) {
  if (unjudged.kind == Unjudged::Kind::Undecidable) {
    return findings.backend
               ? "Try --mode intermediate or other inputs, or set a limit with --allow."
               : "Dump the tensors before it, try other inputs, or set a limit with --allow.";
  }
  if (unjudged.kind == Unjudged::Kind::Output && findings.only_dumped) {
    return "--only-dumped allows that, so the verdict covers only what was observed.";
  }
  if (findings.backend) return "The backend has to give every output of the graph.";
  const bool has_stray_files =
      unjudged.dump >= 0 && !findings.dumps[unjudged.dump].unmatched_files.empty();
  return fmt::format(
      "Dump every output whole{}. If the run was cut short on purpose, give --only-dumped.",
      has_stray_files ? ", and check the names of the files that match no tensor" : "");
}

}  // namespace assay
