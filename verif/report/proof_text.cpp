#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/shape.h"
#include "core/text.h"
#include "prove/witness_files.h"
#include "report/proof_report.h"
#include "report/wording.h"

namespace assay {
namespace {

constexpr int64_t kListedChecks = 10;

using Row = std::vector<std::string>;

/// Indented, in columns. The last column is as long as it needs to be.
std::string formatTable(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) text += fmt::format("  {:{}}", row[i], widths[i]);
    text += fmt::format("  {}\n", row.back());
  }
  return text;
}

/// Such as "12", or "12 in body" outside the entry block.
std::string nodeNumber(const NodeLabel& place) {
  const bool is_nested = !place.block.empty() && place.block != "main";
  return fmt::format("{}{}", place.node, is_nested ? " in " + printable(place.block) : "");
}

std::string describeNode(const NodeLabel& place) {
  if (place.node < 0) return "block " + quote(place.block);
  return fmt::format("node {} ({} -> {})", nodeNumber(place), place.op, quote(place.tensor));
}

class ProofWriter {
 public:
  ProofWriter(const Proof& proof, const ProofFiles& files, bool everything)
      : proof_(proof), files_(files), everything_(everything) {}

  std::string write() {
    if (!proof_.diagnostics.empty()) {
      line("{}  no input is VALID: validation finds the graph {}\n",
           toUpper(nameOf(proof_.verdict)), nameOf(statusOf(proof_.diagnostics)));
      return text_ + describe(proof_.diagnostics);
    }
    line("{}  {}", toUpper(nameOf(proof_.verdict)), headline());
    line("{}: {} proved, {} failing, {} open", counted(std::ssize(proof_.checks), "check"),
         countOf(Answer::Holds), countOf(Answer::Fails), countOf(Answer::Open));
    for (const NodeLabel& loop : proof_.unbounded_loops)
      line("The loop at {} was not shown to end.", describeNode(loop));
    writeInputs();
    writeChecks(Answer::Fails);
    writeChecks(Answer::Open);
    if (everything_) writeProvedChecks();
    writeLayers();
    return text_;
  }

 private:
  template <class... Values>
  void line(fmt::format_string<Values...> format, Values&&... values) {
    text_ += fmt::format(format, std::forward<Values>(values)...) + "\n";
  }

  int64_t countOf(Answer answer) const {
    return std::ranges::count(proof_.checks, answer, &ProofCheck::answer);
  }

  std::string headline() const {
    if (proof_.verdict == ProofVerdict::Inconclusive) {
      return fmt::format("no proof, and no failing input in {}", counted(proof_.trials, "run"));
    }
    if (proof_.verdict == ProofVerdict::Proved) {
      const int bits = proof_.accumulator_bits;
      return std::string("the graph is VALID for every input") +
             (proof_.inputs.empty() ? "" : " in the ranges below") +
             (bits == 0 ? "" : fmt::format(", and every integer sum fits {} bits", bits));
    }
    const GraphStatus status = proof_.witnesses.front().status;
    return status == GraphStatus::Valid
               ? fmt::format("an input makes a sum that does not fit {} bits",
                             proof_.accumulator_bits)
               : fmt::format("an input makes the graph {}", nameOf(status));
  }

  void writeInputs() {
    if (!proof_.inputs.empty()) line("\nInputs");
    for (const ProofInput& input : proof_.inputs) {
      line("  {}  {} {}  {}", quote(input.name), nameOf(input.type), formatShape(input.shape),
           formatRange(input.range));
      if (!input.is_index) continue;
      if (!input.safe_range) {
        line("    It is used as an index, and no range was found that is safe.");
        continue;
      }
      line("    {} with --range {}={}:{}",
           proof_.is_proved_in_safe_ranges ? "The graph is safe" : "As an index it is safe",
           printable(input.name), input.safe_range->lowest, input.safe_range->highest);
    }
  }

  void writeChecks(Answer answer) {
    int64_t count = 0;
    for (const ProofCheck& check : proof_.checks) {
      if (check.answer != answer || (++count > kListedChecks && !everything_)) continue;
      line("\n{}  {}  {}", toUpper(nameOf(answer)), check.rule, describeNode(check.place));
      if (!check.allowed.isEmpty())
        line("  range {}; allowed {}", formatRange(check.reached), formatRange(check.allowed));
      line("  {}", check.detail);
      if (check.witness) writeWitness(*check.witness);
    }
    if (count > kListedChecks && !everything_)
      line("\n{} more are {}; --all lists them.", count - kListedChecks,
           answer == Answer::Open ? "open" : "failing");
  }

  void writeWitness(size_t index) {
    if (const int64_t runs = proof_.witnesses[index].earlier_runs; runs > 0)
      line("  It takes the variables that {} left.", counted(runs, "earlier run"));
    if (files_.witnesses.empty()) return line("  --witness DIR writes the input as a test.");
    line("  witness: {}", printable(witnessFolder(files_.witnesses, index).native()));
  }

  void writeProvedChecks() {
    std::vector<Row> rows{{"Node", "Rule", "Range", "Allowed"}};
    for (const ProofCheck& check : proof_.checks) {
      if (check.answer != Answer::Holds) continue;
      const bool has_range = !check.allowed.isEmpty();
      rows.push_back({nodeNumber(check.place), check.rule,
                      has_range ? formatRange(check.reached) : "-",
                      has_range              ? formatRange(check.allowed)
                      : check.detail.empty() ? "-"
                                             : check.detail});
    }
    if (rows.size() > 1) text_ += "\nProved checks\n" + formatTable(rows);
  }

  void writeLayers() {
    std::vector<Row> layers{{"Node", "Operator", "Type", "Range", "Tensor"}};
    std::vector<Row> sums{{"Node", "Operator", "Range", "Bits", "Headroom", "Tensor"}};
    int widest = 0;
    for (const ProofLayer& layer : proof_.layers) {
      const NodeLabel& place = layer.place;
      layers.push_back({nodeNumber(place), place.op, std::string(nameOf(layer.type)),
                        formatRange(layer.range), printable(place.tensor)});
      if (!layer.accumulator) continue;
      const int bits = signedBitsFor(layer.accumulator->reached);
      widest = std::max(widest, bits);
      sums.push_back({nodeNumber(place), place.op, formatRange(layer.accumulator->reached),
                      fmt::format("{} of {}", bits, widthFor(proof_, *layer.accumulator)),
                      fmt::format("{}", widthFor(proof_, *layer.accumulator) - bits),
                      printable(place.tensor)});
    }
    if (everything_ && layers.size() > 1) text_ += "\nLayers\n" + formatTable(layers);
    if (sums.size() > 1)
      text_ +=
          fmt::format("\nAccumulators: the widest may need {} bits\n", widest) + formatTable(sums);
  }

  const Proof& proof_;
  const ProofFiles& files_;
  bool everything_;
  std::string text_;
};

}  // namespace

std::string_view nameOf(ProofVerdict verdict) {
  switch (verdict) {
    case ProofVerdict::Proved: return "proved";
    case ProofVerdict::Refuted: return "refuted";
    case ProofVerdict::Error: return "error";
    default: return "inconclusive";
  }
}

std::string_view nameOf(Answer answer) {
  constexpr std::array kNames{"holds", "fails", "open"};
  return kNames[static_cast<size_t>(answer)];
}

std::string proofText(const Proof& proof, const ProofFiles& files, bool everything) {
  return ProofWriter(proof, files, everything).write();
}

}  // namespace assay
