#include "judge/compliance_files.h"

#include "io/npy.h"
#include "tests/support/test_support.h"

namespace assay {

TEST_CASE("check: an empty shape is compliant, though Arm's generator gives it no axis") {
  const test::TemporaryFolder folder;
  writeFile(folder / "desc.json", R"({"ofm_name": ["s"], "meta": {"compliance": {"tensors":
      {"s": {"mode": "EXACT", "data_type": "SHAPE", "shape": []}}}}})");
  writeFile(folder / "empty.npy", npyHeader(test::ints(DType::Shape, {0}, {})));
  const Compliance verdict = checkResultFiles({.test_desc = folder / "desc.json",
                                               .result = folder / "empty.npy",
                                               .reference = folder / "empty.npy"});
  CHECK(verdict.reason == "");
  CHECK(verdict.compliant);
}

}  // namespace assay
