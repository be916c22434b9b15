#include "report/terminal.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/shape.h"
#include "core/text.h"
#include "report/wording.h"

namespace assay {
namespace {

constexpr size_t kListedOrigins = 50;
constexpr size_t kDetailedOrigins = 10;
constexpr size_t kListedPlacements = 24;
constexpr size_t kListedNotes = 5;

// Select Graphic Rendition codes.
constexpr const char* kBold = "1";
constexpr const char* kRed = "1;31";
constexpr const char* kGreen = "1;32";
constexpr const char* kYellow = "1;33";

class TerminalWriter {
 public:
  TerminalWriter(const Findings& findings, TerminalStyle style)
      : findings_(findings), style_(style) {}

  std::string write() {
    if (findings_.verdict == Verdict::InvalidTest) {
      line("{}  the test is {}", paint(kYellow, "INVALID TEST"), nameOf(findings_.status));
      writeAdvice();
      return text_ + "\n" + describe(findings_.diagnostics);
    }
    writeVerdict();
    writeBugs();
    writeUnjudged();
    writeCounts();
    writeOrigins();
    writePlacements();
    writeTensorsLeftOpen();
    writeGrounds();
    if (style_.everything) writeAllTensors();
    writeNextSteps();
    return text_;
  }

 private:
  template <class... Values>
  void line(fmt::format_string<Values...> format, Values&&... values) {
    text_ += fmt::format(format, std::forward<Values>(values)...) + "\n";
  }

  std::string paint(const char* code, const std::string& text) const {
    return style_.colour ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : text;
  }

  size_t limit(size_t usual) const { return style_.everything ? SIZE_MAX : usual; }

  void writeVerdict() {
    const auto waived = std::ranges::count_if(
        findings_.origins, [](const OriginFinding& origin) { return origin.waiver.has_value(); });
    const int64_t undecidable = findings_.count(TensorState::Undecidable);
    std::string summary =
        findings_.origins.empty() ? "no origin" : counted(std::ssize(findings_.origins), "origin");
    if (findings_.bugs.size() < findings_.origins.size()) {
      summary += " from " + counted(std::ssize(findings_.bugs), "bug");
    }
    if (waived > 0) summary += fmt::format(", {} waived", waived);
    const auto outputs =
        std::ranges::count(findings_.unjudged, Unjudged::Kind::Output, &Unjudged::kind);
    std::vector<std::string> open;
    if (outputs > 0) open.push_back(counted(outputs, "output") + " not wholly observed");
    if (undecidable > 0) open.push_back(counted(undecidable, "tensor") + " undecidable");
    if (!open.empty()) summary += ", but " + join(open, " and ");
    const char* colour = findings_.verdict == Verdict::Match      ? kGreen
                         : findings_.verdict == Verdict::Mismatch ? kRed
                                                                  : kYellow;
    line("{}  {}", paint(colour, toUpper(nameOf(findings_.verdict))), summary);
  }

  /// Beside a mismatch, the lists further down say enough.
  void writeUnjudged() {
    if (findings_.verdict == Verdict::Mismatch) return;
    const size_t shown = std::min(findings_.unjudged.size(), limit(kListedNotes));
    std::vector<std::string> remedies;
    for (size_t k = 0; k < findings_.unjudged.size(); ++k) {
      if (k < shown) line("  {}", problemLine(findings_.unjudged[k], findings_));
      std::string remedy = remedyLine(findings_.unjudged[k], findings_);
      if (std::ranges::count(remedies, remedy) == 0) remedies.push_back(std::move(remedy));
    }
    if (shown < findings_.unjudged.size()) line("  and {} more", findings_.unjudged.size() - shown);
    for (const std::string& remedy : remedies) line("  {}", remedy);
  }

  void writeBugs() {
    size_t listed = 0;
    for (const Bug& bug : findings_.bugs) {
      if (listed >= limit(kListedOrigins)) break;
      const std::string cause = printable(causeLine({bug.cause, bug.description}));
      line("  {}", paint(kBold, cause == CauseFinding().name ? "cause unknown" : cause));
      for (const int number : bug.origins) {
        if (listed == limit(kListedOrigins)) break;
        ++listed;
        line("    {}", heading(findings_.origins[number]));
      }
    }
    if (listed < findings_.origins.size()) line("  and {} more", findings_.origins.size() - listed);
  }

  std::string heading(const OriginFinding& origin) const {
    const TensorFinding& tensor = findings_.tensors[origin.tensor];
    return fmt::format("origin {}  {}  {} {} {}{}{}{}", tensor.origin + 1, quote(tensor.name),
                       tensor.op, nameOf(tensor.type), formatShape(tensor.shape),
                       tensor.layer.empty() ? "" : "  in " + printable(tensor.layer),
                       origin.waiver ? "  (waived)" : "",
                       origin.repeatability.isFlaky() ? "  (flaky)" : "");
  }

  void writeCounts() {
    std::vector<std::string> counts;
    counts.reserve(kTensorStates.size());
    for (const TensorState state : kTensorStates) {
      counts.push_back(fmt::format("{} {}", findings_.count(state), nameOf(state)));
    }
    line("\nTensors: {}.", join(counts));
    const std::string source =
        findings_.backend
            ? fmt::format("In {}, the backend gave", counted(findings_.backend->runs, "run"))
            : "The dump holds";
    line("{} {} of the operators' results.", source, percent(findings_.observed_share));
    for (const DumpFinding& dump : findings_.dumps) {
      if (dump.unmatched_files.empty()) continue;
      line("No tensor matches {} of {}: {}.", counted(std::ssize(dump.unmatched_files), "file"),
           printable(dump.path), quoteList(dump.unmatched_files));
    }
  }

  void writeOrigins() {
    const size_t shown = std::min(findings_.origins.size(), limit(kDetailedOrigins));
    for (size_t k = 0; k < shown; ++k) {
      const OriginFinding& origin = findings_.origins[k];
      line("\n{}", paint(origin.waiver ? kYellow : kRed, heading(origin)));
      text_ += originDetails(findings_, origin);
    }
    if (shown < findings_.origins.size()) line("\n--all gives the details of the other origins.");
  }

  /// Where there are many, the plainly right ones give way to the others.
  void writePlacements() {
    for (const DumpFinding& dump : findings_.dumps) {
      if (dump.placements.empty()) continue;
      line("\nWhere the tensors are in {}:", printable(dump.path));
      const auto is_plain = [](const Placement& placement) {
        return placement.basis == PlacementBasis::Content;
      };
      const size_t others =
          dump.placements.size() - std::ranges::count_if(dump.placements, is_plain);
      size_t room = limit(kListedPlacements);
      size_t room_for_plain = room - std::min(others, room);
      size_t left_out = 0;
      for (const Placement& placement : dump.placements) {
        if (room == 0 || (is_plain(placement) && room_for_plain == 0)) {
          ++left_out;
          continue;
        }
        --room;
        room_for_plain -= is_plain(placement) ? 1 : 0;
        const bool is_ambiguous = placement.basis == PlacementBasis::Ambiguous;
        line("  {}  {}: {}{}", quote(placement.tensor), describePlace(placement),
             is_ambiguous ? paint(kYellow, "ambiguous: ") : "", placement.evidence);
      }
      if (left_out > 0) line("  and {} more, which --all lists", left_out);
    }
  }

  static std::string remarkOn(const TensorFinding& tensor) {
    std::string remark = printable(tensor.note);
    if (tensor.coverage > 0 && tensor.coverage < 1) {
      remark +=
          fmt::format("{}{} was dumped", remark.empty() ? "" : "; ", percent(tensor.coverage));
    }
    if (tensor.state == TensorState::Undecidable && tensor.grounds.band) {
      remark += "; judged " + groundsLine(tensor);
    } else if (tensor.state == TensorState::Undecidable && tensor.local &&
               tensor.local->max_error > 0) {
      remark += fmt::format("; it is off by up to {:.3g} (SQNR {:.1f} dB)", tensor.local->max_error,
                            tensor.local->sqnr);
    }
    return remark;
  }

  /// Those that are undecidable, overwritten or dumped in part.
  void writeTensorsLeftOpen() {
    size_t count = 0;
    for (const TensorFinding& tensor : findings_.tensors) {
      const std::string remark = tensor.state == TensorState::Origin ? "" : remarkOn(tensor);
      if (remark.empty() || count++ >= limit(kListedNotes)) continue;
      line("{}{}  {}: {}", count == 1 ? "\n" : "",
           paint(kYellow, std::string(nameOf(tensor.state))), quote(tensor.name), remark);
    }
    if (count > limit(kListedNotes)) line("and {} more, which --all lists", count - kListedNotes);
  }

  /// Of the tensors that passed without being compared exactly: the outputs, or with --all each.
  void writeGrounds() {
    std::vector<std::string> counts;
    for (const Basis basis : {Basis::Bound, Basis::Trials, Basis::Limit}) {
      const auto count = std::ranges::count_if(findings_.tensors, [&](const TensorFinding& tensor) {
        return tensor.hasPassed() && tensor.grounds.basis == basis;
      });
      const char* how = basis == Basis::Bound    ? "proved legal by the specification's bound"
                        : basis == Basis::Trials ? "shown legal by trials"
                                                 : "within the limits that were set";
      if (count > 0) counts.push_back(fmt::format("{} {}", counted(count, "tensor"), how));
    }
    if (!counts.empty()) line("\nNot exact: {}.", join(counts));
    size_t listed = 0;
    for (const TensorFinding& tensor : findings_.tensors) {
      if (!tensor.hasPassed() || !(tensor.is_output || style_.everything)) continue;
      const std::string grounds = groundsLine(tensor);
      if (grounds.empty() || listed++ >= limit(kListedNotes)) continue;
      line("{}  {} is judged {}.", counts.empty() && listed == 1 ? "\n" : "", quote(tensor.name),
           grounds);
    }
    if (const std::string hidden = hiddenErrorLine(findings_); !hidden.empty()) line("{}", hidden);
  }

  void writeAllTensors() {
    line("\n{:<12} {:<17} {:>11} {:>11} {:>9} {:>8}  tensor", "state", "operator", "local error",
         "total error", "cosine", "SQNR");
    for (const TensorFinding& tensor : findings_.tensors) {
      const auto error = [](const std::optional<Metrics>& metrics) {
        return metrics ? fmt::format("{:.4g}", metrics->max_error) : "-";
      };
      const std::optional<Metrics>& total = tensor.accumulated;
      line("{:<12} {:<17} {:>11} {:>11} {:>9} {:>8}  {}", nameOf(tensor.state), tensor.op,
           error(tensor.local), error(total), total ? fmt::format("{:.6f}", total->cosine) : "-",
           total ? fmt::format("{:.1f}", total->sqnr) : "-", printable(tensor.name));
    }
  }

  void writeNextSteps() {
    if (!findings_.dump_next.empty() || !findings_.advice.empty()) line("");
    if (!findings_.dump_next.empty()) {
      line("To narrow it down, dump next: {}.", quoteList(findings_.dump_next));
    }
    writeAdvice();
  }

  void writeAdvice() {
    for (const std::string& advice : findings_.advice) line("{}", advice);
  }

  const Findings& findings_;
  TerminalStyle style_;
  std::string text_;
};

}  // namespace

std::string terminalReport(const Findings& findings, TerminalStyle style) {
  return TerminalWriter(findings, style).write();
}

bool outputWantsColour() {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  if (no_colour != nullptr && *no_colour != '\0') return false;
  return isatty(STDOUT_FILENO) != 0 &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

}  // namespace assay
