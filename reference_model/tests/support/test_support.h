// Helpers that the tests of both programs share.
#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "io/file.h"
#include "tosa_assay/tensor.h"

namespace assay::test {

Tensor ints(DType type, Shape shape, const std::vector<int64_t>& values);
Tensor reals(DType type, Shape shape, const std::vector<double>& values);
/// Every element has the same value.
Tensor filled(DType type, Shape shape, double value);

/// The message of the CannotRun that `action` throws, or "no refusal".
std::string refusalOf(const std::function<void()>& action);
bool contains(std::string_view text, std::string_view part);

/// A file of the project, by its path from the root.
Path projectFile(const Path& relative);
/// The library that is built from examples/custom_op.
Path exampleCustomLibrary();

/// An empty folder that is removed with all its content.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const Path& path() const { return path_; }
  Path operator/(const Path& name) const { return path_ / name; }

 private:
  Path path_;
};

}  // namespace assay::test
