#include <map>

#include "tests/cases/run.h"
#include "tests/support/test_support.h"

namespace assay::test {
namespace {

TEST_CASE("the operators, rows and extensions are as many as in specification 1.0") {
  size_t rows = 0;
  std::map<std::string, int> rows_with;
  for (const OpDef& def : allOperators(Edition::Tosa10)) {
    CHECK(findOperator(def.op, Edition::Tosa10) == &def);
    // The specification gives one row to an operator that has no choice of types.
    for (size_t i = 0; i < std::max<size_t>(def.rows.size(), 1); ++i, ++rows) {
      const Features needs = def.rows.empty() ? def.needs : def.rows[i].needs;
      for (const std::string& name : featureNames(needs & ~kAnyProfile)) ++rows_with[name];
    }
  }
  CHECK(allOperators(Edition::Tosa10).size() == 75);
  CHECK(rows == 389);
  const std::map<std::string, int> expected{
      {"EXT-BF16", 60},    {"EXT-CONTROLFLOW", 2}, {"EXT-FFT", 2},  {"EXT-FP8E4M3", 25},
      {"EXT-FP8E5M2", 25}, {"EXT-INT16", 18},      {"EXT-INT4", 6}, {"EXT-VARIABLE", 9}};
  CHECK(rows_with == expected);
}

TEST_CASE("every row runs in every mode, and gives results of the declared type and shape") {
  std::vector<const OpDef*> forms;
  for (const OpDef& def : allOperators()) {
    forms.push_back(&def);
    if (def.scaled_form) forms.push_back(def.scaled_form.get());
  }
  for (const OpDef* form : forms) {
    const OpDef& def = *form;
    for (size_t row = 0; row < def.rows.size(); ++row) {
      INFO(nameOf(def.op), ", row ", row);
      NodeText node = sampleOfRow(def, def.rows[row]);
      for (const Mode mode : {Mode::Normal, Mode::Precise, Mode::Bounds}) {
        node.options.mode = mode;
        const SampleResult outcome = run(node);
        REQUIRE(describe(outcome.diagnostics) == "");
        CHECK(outcome.outputs.back().type() == node.outputs.back().type);
        CHECK(outcome.outputs.back().shape() == node.outputs.back().shape);
      }
    }
  }
}

}  // namespace
}  // namespace assay::test
