// Small graphs and files for the tests of dump reading.
#pragma once

#include <string>
#include <vector>

#include "core/elements.h"
#include "dump/dump.h"
#include "graph/builder.h"
#include "tests/support/test_support.h"

namespace assay::test {

using Integers = std::vector<int64_t>;

/// A chain of IDENTITY nodes from the first name, which is the input, to the last.
inline Graph chainOf(const std::vector<std::string>& names, DType type, const Shape& shape) {
  BlockBuilder block;
  std::string last = block.input(type, shape, names.front());
  for (size_t i = 1; i < names.size(); ++i) {
    last = block.add(Op::Identity, {last}, type, shape, {}, names[i]);
  }
  block.output(last);
  return block.graph();
}

inline std::string bytes(const Integers& values) { return {values.begin(), values.end()}; }

/// A letter for each element: k for known, x for unknown and - for not dumped.
inline std::string statesOf(const DeviceTensor& tensor) {
  std::string letters;
  for (int64_t i = 0; i < tensor.values.size(); ++i) {
    letters += "kx-"[static_cast<int>(tensor.stateAt(i))];
  }
  return letters;
}

/// A dump folder, for a graph whose result is "t".
class DumpFixture {
 public:
  DumpFixture(DType type, const Shape& shape) : graph(chainOf({"in", "t"}, type, shape)) {}
  explicit DumpFixture(Graph whole) : graph(std::move(whole)) {}

  DumpFixture& file(const std::string& name, std::string_view content) {
    writeFile(folder / name, content);
    return *this;
  }
  DumpFixture& map(std::string_view json) {
    options.map = folder / "map.json";
    return file("map.json", json);
  }

  Dump open() const { return {folder.path(), graph, options, nullptr, aliases}; }
  DeviceTensor load(const std::string& key = "t") const { return open().load(key); }
  Integers integers(const std::string& key = "t") const { return integersOf(load(key).values); }
  std::string refusal() const {
    return refusalOf([&] { load(); });
  }

  Graph graph;
  TemporaryFolder folder;
  DumpOptions options;
  FileAliases aliases;
};

}  // namespace assay::test

/// Shows the whole text when the part is not in it.
#define CHECK_SAYS(text, part) CHECK_MESSAGE(assay::test::contains(text, part), std::string(text))
