// What an analysis found, as plain data. Every report is written from this alone.
//
// Strings hold the user's text as it came: a report must escape them. Doubles may be NaN or
// infinite.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cause/finding.h"
#include "diff/tensor_finding.h"
#include "dump/device_tensor.h"
#include "locate/placement.h"
#include "tosa_assay/diagnostic.h"

namespace assay {

/// The numbers are the exit codes.
enum class Verdict : uint8_t { Match = 0, Mismatch = 1, InvalidTest = 2, Inconclusive = 4 };

constexpr std::string_view nameOf(Verdict verdict) {
  if (verdict == Verdict::InvalidTest) return "invalid-test";
  if (verdict == Verdict::Inconclusive) return "inconclusive";
  return verdict == Verdict::Match ? "match" : "mismatch";
}

/// Something that a run shows to be neither right nor wrong.
struct Unjudged {
  enum class Kind : uint8_t {
    Run,          ///< The run shows no result of any operator.
    Output,       ///< An output of the graph is not wholly observed.
    Undecidable,  ///< A tensor was observed, but cannot be judged.
  };

  Kind kind = Kind::Run;
  std::string tensor;
  /// The share of the tensor's elements that were observed.
  double coverage = 0;
  /// Why the tensor is undecidable.
  std::string reason;
  /// The first dump that leaves it unjudged, as a position in Findings::dumps; -1 for a backend.
  int dump = -1;
};

/// An operator in which an origin's fault may lie.
struct Suspect {
  int node = -1;
  std::string op;
  /// The name of its first result.
  std::string tensor;
  std::string layer;
  std::vector<NamedText> attributes;
  std::string block;
};

struct WrongElement {
  Shape coordinates;
  /// As text, so that no digit is lost. `actual` is "X" for an unknown value.
  std::string expected;
  std::string actual;
  /// Such as "[0.4998, 0.5002]"; empty if only `expected` is legal.
  std::string allowed;
  ElementSource source;
};

/// Where the wrong elements lie, on a grid of at most kMaxSide by kMaxSide cells.
struct HeatMap {
  static constexpr int kMaxSide = 64;

  /// Such as "by position" or "by channel".
  std::string title;
  /// What the rows and columns stand for, such as "y", "x", "position" or "channel".
  std::string row_label;
  std::string column_label;
  int rows = 0;
  int columns = 0;
  /// How many indices one cell covers.
  int64_t row_step = 1;
  int64_t column_step = 1;
  /// Row by row: the share of each cell's elements that are wrong, from 0 to 1.
  std::vector<float> cells;
};

/// Wrong elements whose error, actual minus expected, is from `from` to `to`.
struct HistogramBin {
  double from = 0;
  double to = 0;
  int64_t count = 0;
};

/// In how many wrong elements one bit of the stored value differs.
struct BitErrors {
  int64_t set = 0;      ///< 1 on the device, 0 expected.
  int64_t cleared = 0;  ///< 0 on the device, 1 expected.
};

/// What several dumps of one test say about an origin.
struct Repeatability {
  /// The dumps that hold the tensor, and those in which it is an origin.
  int observed_in = 1;
  int origin_in = 1;
  /// Whether all of the latter hold the same values.
  bool same_values = true;

  bool isFlaky() const { return origin_in < observed_in || !same_values; }
};

struct OriginFinding {
  /// Its position in Findings::tensors.
  int tensor = -1;
  /// The dump that the details come from, as a position in Findings::dumps.
  int dump = 0;
  /// In the order of evaluation. There are none for an input or a constant.
  std::vector<Suspect> suspects;

  int64_t dumped_elements = 0;
  int64_t wrong_elements = 0;
  /// The X among the wrong ones.
  int64_t unknown_elements = 0;
  /// In a log of bus writes, the wrong ones that the device never wrote.
  int64_t unwritten_elements = 0;
  /// The largest finite error of a wrong element.
  double max_error = 0;
  /// The largest error as a multiple of the error allowed; 0 where values must be exact.
  double times_bound = 0;
  /// If not empty: it would be within bounds had the device fused these dumped tensors away.
  std::vector<std::string> within_bounds_if_fused;

  std::vector<WrongElement> first_wrong;
  std::vector<HeatMap> heat_maps;
  /// Ascending, at most 33 bins. NaNs, infinities and X are left out.
  std::vector<HistogramBin> histogram;
  /// One entry for each bit of the type, the lowest first.
  std::vector<BitErrors> bits;

  CauseFinding cause;
  /// Other faults that reproduce the tensor too.
  std::vector<CauseFinding> alternatives;
  /// What can be seen, such as "only on borders".
  std::vector<std::string> observations;

  /// The reason that a waiver gives, if one accepts this origin.
  std::optional<std::string> waiver;
  Repeatability repeatability;
  /// The folder of its stand-alone test, if one was written.
  std::string reproducer;

  /// Set if a backend failed here, and so gave no values: the end of its standard error.
  std::optional<std::string> backend_stderr;
  /// For a fault that takes several operators: the first result of each.
  std::vector<std::string> subgraph;
};

/// Origins that share a cause. An origin of unknown cause is a bug of its own.
struct Bug {
  std::string cause;
  std::string description;
  /// Positions in Findings::origins.
  std::vector<int> origins;
  /// The description in words that hold wherever the bug strikes. Empty if the cause is unknown.
  std::string shared_description;
};

struct DumpFinding {
  std::string path;
  std::vector<std::string> unmatched_files;
  /// For the tensors that no file's name gave.
  std::vector<Placement> placements;
};

/// How a live backend was compared.
struct BackendFinding {
  std::string name;
  std::string mode;
  /// How often it was started.
  int64_t runs = 0;
  /// Set if inputs were drawn at random.
  std::optional<uint64_t> seed;
  /// For each input that was drawn, its range as "LOW:HIGH".
  std::vector<std::pair<std::string, std::string>> ranges;
};

struct Findings {
  /// What verdictOf gives for the rest.
  Verdict verdict = Verdict::Inconclusive;
  /// The run was cut short on purpose, so outputs need not be observed.
  bool only_dumped = false;
  /// The desc.json.
  std::string test;
  /// As in Graph.
  std::string entry_region = "main";
  /// None if there is a backend.
  std::vector<DumpFinding> dumps;
  std::optional<BackendFinding> backend;

  /// Unless the test is VALID, the diagnostics say why, and there are no tensors or origins.
  GraphStatus status = GraphStatus::Valid;
  std::vector<Diagnostic> diagnostics;

  /// Both in the order of evaluation.
  std::vector<TensorFinding> tensors;
  std::vector<OriginFinding> origins;
  std::vector<Bug> bugs;
  std::vector<Unjudged> unjudged;

  /// The share of the operators' results that the dump holds, from 0 to 1.
  double observed_share = 0;
  /// Tensors that would narrow an origin down, or settle an undecidable tensor.
  std::vector<std::string> dump_next;
  /// Sentences for the user, such as a flag that would fit the dump better.
  std::vector<std::string> advice;

  int64_t count(TensorState state) const {
    int64_t total = 0;
    for (const TensorFinding& tensor : tensors) total += tensor.state == state ? 1 : 0;
    return total;
  }
};

}  // namespace assay
