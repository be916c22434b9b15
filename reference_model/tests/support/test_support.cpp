#include "tests/support/test_support.h"

#include <cstdlib>
#include <stdexcept>

#include "core/elements.h"
#include "core/shape.h"

namespace assay::test {

Tensor ints(DType type, Shape shape, const std::vector<int64_t>& values) {
  return tensorOfIntegers(type, std::move(shape), values);
}

Tensor reals(DType type, Shape shape, const std::vector<double>& values) {
  return tensorOfReals(type, std::move(shape), values);
}

Tensor filled(DType type, Shape shape, double value) {
  const int64_t count = elementCount(shape);
  if (isFloat(type)) return reals(type, std::move(shape), std::vector(count, value));
  return ints(type, std::move(shape), std::vector(count, static_cast<int64_t>(value)));
}

std::string refusalOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const CannotRun& trouble) {
    return trouble.what();
  }
  return "no refusal";
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

Path projectFile(const Path& relative) { return ASSAY_SOURCE_DIR / relative; }
Path exampleCustomLibrary() { return ASSAY_EXAMPLE_CUSTOM_OP; }

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "tosa-assay-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace assay::test
