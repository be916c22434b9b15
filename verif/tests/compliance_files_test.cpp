#include "bounds/compliance_files.h"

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

TEST_CASE("check: a rule that lacks its limit is refused, and gives no verdict") {
  const test::TemporaryFolder folder;
  OutputFiles files;
  addNpy(files, folder / "y.npy", test::reals(DType::Fp32, {1}, {1}));
  files.commit();
  const auto refusal_of = [&](const std::string& rule) {
    writeFile(
        folder / "desc.json",
        R"({"meta": {"compliance": {"tensors": {"y": {"data_type": "FP32", )" + rule + "}}}}}");
    return test::refusalOf([&] {
      checkResultFiles({folder / "desc.json", "y", folder / "y.npy", folder / "y.npy"});
    });
  };
  CHECK(
      test::contains(refusal_of(R"("mode": "DOT_PRODUCT", "dot_product_info": {"ks": 4})"), "ksb"));
  CHECK(test::contains(refusal_of(R"("mode": "ULP")"), "ulp_info"));
  CHECK(test::contains(refusal_of(R"("mode": "ROUND")"), "ROUND"));
}

}  // namespace assay
