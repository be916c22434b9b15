// The text of an MLIR file, and places in it. A place is an offset in bytes.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/allowance.h"
#include "io/file.h"
#include "tosa_assay/diagnostic.h"

namespace assay::mlir {

/// Of regions, calls, attributes, locations and types. Control flow is an ERROR past 256 already.
inline constexpr int kMaxNesting = 300;
/// In one graph, after calls are inlined.
inline constexpr int64_t kMaxOperations = 1'000'000;

struct Range {
  size_t begin = 0;
  size_t end = 0;
  size_t size() const { return end - begin; }
};

class Source {
 public:
  /// `name` is how messages call the file.
  Source(SharedBytes file, std::string name);

  std::string_view text() const { return file_.text(); }
  /// The parts between lines that start with "// -----". Each is a program of its own.
  const std::vector<Range>& parts() const { return parts_; }

  std::shared_ptr<const SourceLine> lineAt(size_t offset) const;
  /// Throws a CannotRun that reads as a compiler's error does.
  [[noreturn]] void fail(size_t offset, std::string_view cause) const;
  [[noreturn]] void failWholeFile(std::string_view cause) const;

  /// To be called before taking memory that the length of the text at `offset` does not bound.
  void charge(size_t offset, size_t bytes);
  /// Lets the system drop pages of the file from memory. They can still be read.
  void release(Range range) const;

 private:
  struct LineStart {
    int64_t number;
    size_t offset;
  };

  void indexLines();

  SharedBytes file_;
  std::string name_;
  Allowance allowance_;
  std::vector<Range> parts_;
  /// For each page of the text, the line in which it starts.
  std::vector<LineStart> pages_;
};

}  // namespace assay::mlir
