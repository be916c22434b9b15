// A folder of small cases, and a request that runs it.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "cli/model_command.h"
#include "graph/builder.h"
#include "io/npy.h"
#include "suite/suite.h"
#include "testcase/test_case.h"
#include "tests/support/test_support.h"

namespace assay::test::suites {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;
/// By case, its cause or "passed".
using Causes = std::map<std::string, std::string>;

inline Tensor int32s(const std::vector<int64_t>& values) { return ints(DType::Int32, {2}, values); }
inline Tensor floats(const std::vector<double>& values) { return reals(DType::Fp32, {2}, values); }

inline void save(const Path& path, const Tensor& tensor) {
  OutputFiles files;
  addNpy(files, path, tensor);
  files.commit();
}

struct Suite {
  Suite() {
    request.root = folder / "cases";
    request.journal = folder / "journal";
    request.restart = true;
    request.model.threads = 1;
    request.timeout = 120;
    request.parse_flags = testSettingsOf;
  }

  Path addCase(const std::string& name, const Graph& graph, const Tensor& x,
               const std::string& status, const Tensor& expected) const {
    Path path = request.root / name;
    OutputFiles files;
    addTestCase(files, path, graph, {&x, 1});
    files.commit();
    if (!status.empty()) writeFile(path / "expected/status", status + "\r\n");
    if (expected) save(path / "expected/output-0.npy", expected);
    return path;
  }

  /// y = x + x, whose result is declared with `length` elements.
  Path add(const std::string& name, const Tensor& x, const std::string& status,
           const Tensor& expected = {}, int64_t length = 2) const {
    BlockBuilder builder;
    builder.input(x.type(), x.shape(), "x");
    builder.output(builder.add(Op::Add, {"x", "x"}, x.type(), {length}, {}, "y"));
    return addCase(name, builder.graph(), x, status, expected);
  }

  void addOneOfEachStatus() const {
    add("error", int32s({1, 2}), "ERROR", {}, 3);
    add("unpredictable", int32s({INT32_MAX, 0}), "UNPREDICTABLE");
    add("valid", int32s({3, -7}), "VALID", int32s({6, -14}));
  }

  Causes run(const std::string& backend = {}) {
    request.backend = backend;
    runSuite(request, {}, [&](const SuiteResults& results) { last = results; });
    Causes causes;
    for (const CaseResult& result : last.cases)
      causes[result.name] = result.outcome == CaseOutcome::Passed ? "passed" : result.cause;
    return causes;
  }
  Causes runFaulty(const std::string& faults) { return run("'" ASSAY_TEST_BACKEND "' " + faults); }

  TemporaryFolder folder;
  SuiteRequest request;
  SuiteResults last;
};

/// Puts keys at the start of a case's descriptor.
inline void describe(const Path& folder, const std::string& keys) {
  const std::string text(mapFile(folder / "desc.json").text());
  writeFile(folder / "desc.json", "{" + keys + "," + text.substr(1));
}

}  // namespace assay::test::suites
