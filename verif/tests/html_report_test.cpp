#include <limits>

#include "report/html.h"
#include "tests/support/test_support.h"

// scripts/check browser runs the page in a browser.
namespace assay::test {
namespace {

std::string dataIn(const std::string& page) {
  const size_t start = page.find('>', page.find("<script id=\"findings\"")) + 1;
  return page.substr(start, page.find("</script>", start) - start);
}

}  // namespace

TEST_CASE("no name can end the HTML report's data or change the page around it") {
  const std::string plain = htmlReport({.tensors = {{.name = "a"}}});
  const std::string hostile = htmlReport({.tensors = {{.name = "</script><!--{data}\xff"}}});
  CHECK(contains(dataIn(hostile), "\\u003c/script>\\u003c!--{data}\xef\xbf\xbd"));
  CHECK(hostile.size() - dataIn(hostile).size() == plain.size() - dataIn(plain).size());
}

TEST_CASE("the HTML report's data is JSON although an error is infinite") {
  const Metrics metrics{.max_error = std::numeric_limits<double>::infinity()};
  const std::string page =
      htmlReport({.verdict = Verdict::Mismatch, .tensors = {{.accumulated = metrics}}});
  CHECK(contains(page, "<title>tosa-assay: mismatch</title>"));
  CHECK(contains(dataIn(page), R"("max_error":null)"));
}

}  // namespace assay::test
