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

std::vector<CaseSeries> seriesOf(const Request& request) {
  const Selection& selection = request.selection;
  if (!request.from.empty()) return {layerSeries(selection, request.seed, request.from)};
  std::vector<CaseSeries> all_series;
  if (request.rules)
    all_series.push_back(ruleSeries(selection, request.seed, request.only_portable));
  if (request.graphs) all_series.push_back(graphSeries(selection, request.seed));
  if (request.corners)
    all_series.push_back(cornerSeries(selection, request.seed, request.only_portable));
  return all_series;
}

/// Takes cases from all series in proportion to their usual counts.
class Series {
 public:
  explicit Series(const Request& request) : series_(seriesOf(request)) {
    std::erase_if(series_, [](const CaseSeries& series) { return series.usual_count == 0; });
    if (series_.empty()) throw CannotRun("nothing matches the chosen operators, types and target");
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

  GeneratedCase at(int64_t number) const {
    size_t series = 0;
    for (; number >= counts_[series]; ++series) number -= counts_[series];
    return series_[series].make(number);
  }

 private:
  std::vector<CaseSeries> series_;
  std::vector<int64_t> counts_;
};

Points pointsOf(const GeneratedCase& test, const Points& known) {
  return measure(test, {{test.tag}, test.data_set}, known);
}

/// Adds all points to the report, and returns the positions of the fewest cases that have them.
std::vector<size_t> minimize(const std::vector<Points>& cases, CoverageReport& report) {
  for (const Points& points : cases) report.points.insert(points.begin(), points.end());
  std::vector<size_t> kept = fewestWithAllPoints(cases);
  report.minimized_from = std::ssize(cases);
  report.cases = std::ssize(kept);
  return kept;
}

std::vector<size_t> minimize(const Series& series, CoverageReport& report) {
  ProgressBar progress("measuring", series.size());
  std::vector<Points> cases;
  for (int64_t i = 0; i < series.size(); progress.update(++i))
    cases.push_back(pointsOf(series.at(i), {}));
  return minimize(cases, report);
}

Points measureFolder(const Path& folder, const Request& request, const Path& library,
                     const Points& known) {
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
  return measure(example, labels, known);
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
  const Series series(request);
  OutputFiles files(kWriter);
  replaceSuite(files, request.out);
  CoverageReport report{.selection = request.selection,
                        .cases = series.size(),
                        .is_complete = request.minimize || request.measures_all};
  const std::vector<size_t> kept =
      request.minimize ? minimize(series, report) : std::vector<size_t>();
  std::string manifest(kManifestHeader);
  ProgressBar progress("writing", report.cases);
  for (int64_t i = 0; i < report.cases; progress.update(++i)) {
    const GeneratedCase test = series.at(request.minimize ? static_cast<int64_t>(kept[i]) : i);
    addCase(files, request.out, test);
    manifest += manifestLineOf(test);
    if (request.minimize) continue;
    report.points.merge(request.measures_all ? pointsOf(test, report.points)
                                             : rowsAndRulesOf(test.graph, test.diagnostics));
  }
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
  CoverageReport report{.selection = request.selection, .cases = std::ssize(names)};
  std::vector<Points> cases(names.size());
  ProgressBar progress("measuring", report.cases);
  for (int64_t i = 0; i < report.cases; progress.update(++i)) {
    try {
      cases[i] = measureFolder(suite / names[i], request, library, report.points);
    } catch (const CannotRun& refusal) {
      report.skipped.push_back(fmt::format("{}: {}", printable(names[i]), refusal.what()));
    }
    if (!request.minimize) report.points.merge(std::exchange(cases[i], {}));
  }
  if (!request.minimize) return report;
  for (const size_t index : minimize(cases, report)) copyCase(files, suite, names[index], request);
  files.commit();
  return report;
}

}  // namespace assay::generate
