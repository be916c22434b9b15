#include "generate/generate.h"

#include <fmt/format.h>

#include <numeric>

#include "core/progress_bar.h"
#include "core/text.h"
#include "generate/case_series.h"
#include "suite/staging.h"
#include "system/scratch_folder.h"
#include "testcase/test_case.h"

namespace assay::generate {
namespace {

namespace fs = std::filesystem;

constexpr const char* kWriter = "generate";
constexpr const char* kNothingMatches = "nothing matches the chosen operators, types and target";

std::vector<CaseSeries> seriesOf(const Request& request) {
  const Selection& selection = request.selection;
  if (!request.from.empty()) return {layerSeries(selection, request.seed, request.from)};
  std::vector<CaseSeries> all_series;
  if (request.rules)
    all_series.push_back(ruleSeries(selection, request.seed, request.only_portable));
  if (request.edges) all_series.push_back(edgeSeries(selection, request.seed));
  if (request.graphs) {
    all_series.push_back(stressSeries(selection, request.seed));
    all_series.push_back(graphSeries(selection, request.seed));
  }
  if (request.corners)
    all_series.push_back(cornerSeries(selection, request.seed, request.only_portable));
  return all_series;
}

/// Takes cases from all series in proportion to their usual counts.
class Series {
 public:
  explicit Series(const Request& request) : series_(seriesOf(request)) {
    std::erase_if(series_, [](const CaseSeries& series) { return series.usual_count == 0; });
    if (series_.empty()) throw CannotRun(kNothingMatches);
    int64_t usual = 0;
    for (const CaseSeries& series : series_) usual += series.usual_count;
    int64_t left = request.count.value_or(usual);
    for (const CaseSeries& series : series_) {
      const int64_t share = series.usual_count * left / usual;
      counts_.push_back(series.is_endless ? share : std::min(share, series.usual_count));
      left -= counts_.back();
      usual -= series.usual_count;
    }
  }

  int64_t size() const { return std::accumulate(counts_.begin(), counts_.end(), int64_t{0}); }

  std::optional<GeneratedCase> at(int64_t number) const {
    size_t series = 0;
    for (; number >= counts_[series]; ++series) number -= counts_[series];
    return series_[series].make(number);
  }

 private:
  std::vector<CaseSeries> series_;
  std::vector<int64_t> counts_;
};

/// It leaves out what the report has already.
Measurement measureCase(const GeneratedCase& test, const CoverageReport& report) {
  if (report.is_complete)
    return measure(test, {{test.tag}, test.data_set}, report.goals, report.points);
  return {rowsAndRulesOf(test.graph, test.diagnostics),
          test.expected.empty() ? Work() : workOf(test.graph)};
}

/// The cases of a suite that is to be minimized.
struct Candidates {
  std::vector<std::string> names;
  std::vector<Points> points;
  std::vector<Work> works;

  void add(std::string name, Measurement measured) {
    names.push_back(std::move(name));
    points.push_back(std::move(measured.points));
    works.push_back(measured.work);
  }

  /// Adds the fewest that have all points to the report, and returns their positions.
  std::vector<size_t> keepFewest(CoverageReport& report) const {
    std::vector<size_t> kept = fewestWithAllPoints(points);
    for (const size_t index : kept) report.addCase(names[index], {points[index], works[index]});
    report.minimized_from = std::ssize(names) - std::ranges::count(names, "");
    return kept;
  }
};

std::vector<size_t> minimize(const Series& series, CoverageReport& report) {
  ProgressBar progress("measuring", series.size());
  Candidates candidates;
  for (int64_t i = 0; i < series.size(); progress.update(++i)) {
    const std::optional<GeneratedCase> test = series.at(i);
    candidates.add(test ? test->name : "", test ? measureCase(*test, report) : Measurement());
  }
  return candidates.keepFewest(report);
}

Measurement measureFolder(const Path& folder, const Request& request, const Path& library,
                          const CoverageReport& report) {
  const ScratchFolder scratch;
  CaseFolder test = readCase(folder, request.parse_flags, request.selection.options());
  if (!test.data_gen.empty()) test = stageCase(test, scratch.path(), library);
  TestCase loaded(test.settings);
  samples::SampleGraph example(loaded.graph(), {});
  example.options = test.settings.options;
  // A graph that fails a check has its verdict, whatever its inputs are.
  example.evaluate = !test.settings.validate_only && loaded.model().status() == GraphStatus::Valid;
  if (example.evaluate) example.inputs = loaded.inputs();
  Labels labels{test.tags};
  for (const auto& [name, entry] : test.compliance)
    labels.data_set = std::max(labels.data_set, entry.accuracy.s);
  return measure(example, labels, report.goals, report.points);
}

/// With the files that it shares with other cases, so that their relative paths still hold.
void copyCase(OutputFiles& copies, const Path& suite, const std::string& name,
              const Request& request) {
  const Path& out = request.out;
  const CaseFolder test = readCase(suite / name, request.parse_flags);
  std::set<Path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(test.folder)) {
    if (isFile(entry.path())) files.insert(entry.path().lexically_relative(test.folder));
  }
  const TestDescriptor& descriptor = test.descriptor();
  for (const auto& listed :
       {{descriptor.tosa_file}, descriptor.inputs.files, descriptor.variables.files}) {
    for (const Path file : listed) {
      if (file.is_relative() && isFile(test.folder / file)) files.insert(file);
    }
  }
  for (const Path& file : files)
    copies.add(placeInside(out, out / name, file), {readFile(test.folder / file).bytes});
}

}  // namespace

CoverageReport generateSuite(const Request& request) {
  CoverageReport report{
      .selection = request.selection,
      .is_complete = request.minimize || request.measures_all || !request.errata.empty()};
  if (report.is_complete) report.goals = Goals(request.selection, request.errata);
  const Series series(request);
  OutputFiles files(kWriter);
  replaceSuite(files, request.out);
  const std::vector<size_t> kept =
      request.minimize ? minimize(series, report) : std::vector<size_t>();
  std::string manifest(kManifestHeader);
  const int64_t count = request.minimize ? std::ssize(kept) : series.size();
  ProgressBar progress("writing", count);
  for (int64_t i = 0; i < count; progress.update(++i)) {
    const std::optional<GeneratedCase> test =
        series.at(request.minimize ? static_cast<int64_t>(kept[i]) : i);
    if (!test) continue;
    addCase(files, request.out, *test);
    manifest += manifestLineOf(*test);
    if (!request.minimize) report.addCase(test->name, measureCase(*test, report));
  }
  if (report.cases == 0) throw CannotRun(kNothingMatches);
  files.add(request.out / kManifestName, {bytesOf(manifest)});
  files.commit();
  return report;
}

CoverageReport measureSuite(const Path& suite, const Request& request) {
  const std::vector<std::string> names = findCases(suite);
  if (names.empty()) refuseFile(suite, "there is no test case in this folder");
  std::error_code error;
  if (fs::equivalent(suite, request.out, error))
    refuseFile(request.out, "this is the suite that is to be minimized: give another --out");
  OutputFiles files(kWriter);
  if (request.minimize) replaceSuite(files, request.out);
  const Path library = findGeneratorLibrary();
  CoverageReport report{.selection = request.selection,
                        .goals = Goals(request.selection, request.errata)};
  Candidates candidates;
  ProgressBar progress("measuring", std::ssize(names));
  for (int64_t i = 0; i < std::ssize(names); progress.update(++i)) {
    Measurement measured;
    try {
      measured = measureFolder(suite / names[i], request, library, report);
    } catch (const CannotRun& refusal) {
      report.skipped.push_back(fmt::format("{}: {}", printable(names[i]), refusal.what()));
    }
    if (request.minimize) {
      candidates.add(names[i], std::move(measured));
    } else {
      report.addCase(names[i], measured);
    }
  }
  if (!request.minimize) return report;
  for (const size_t index : candidates.keepFewest(report))
    copyCase(files, suite, names[index], request);
  files.commit();
  return report;
}

}  // namespace assay::generate
