// ExecuTorch programs, built here by the numbers of the fields in ExecuTorch's program.fbs.
#include <flatbuffers/flatbuffers.h>

#include <cstring>

#include "graph/builder.h"
#include "io/graph_file.h"
#include "runtime/graph_loader.h"
#include "tests/support/test_support.h"

namespace assay::test {
namespace {

using Table = flatbuffers::Offset<flatbuffers::Table>;

struct Delegate {
  std::string backend;
  std::string input_name;
};

std::string graphWithInput(const std::string& name) {
  BlockBuilder builder;
  builder.output(builder.input(DType::Int8, {1}, name));
  return serializeGraph(builder.graph());
}

/// One method, "forward". Its delegates' bytes are all inline, or all in segments.
std::string programOf(const std::vector<Delegate>& delegates, bool uses_segments) {
  flatbuffers::FlatBufferBuilder builder;
  const auto table = [&](auto add_fields) {
    const auto start = builder.StartTable();
    add_fields();
    return Table(builder.EndTable(start));
  };
  const auto field = [](int slot) { return flatbuffers::FieldIndexToOffset(slot); };
  std::vector<Table> entries;
  std::vector<Table> data;
  std::string segments;
  for (const Delegate& delegate : delegates) {
    const std::string graph = graphWithInput(delegate.input_name);
    const auto bytes = builder.CreateString(uses_segments ? "" : graph);
    data.push_back(table([&] {
      if (!uses_segments) return builder.AddOffset(field(0), bytes);
      builder.AddElement<uint64_t>(field(0), segments.size(), 0);
      builder.AddElement<uint64_t>(field(1), graph.size(), 0);
    }));
    segments += graph;
    const Table reference = table([&] {
      builder.AddElement<int8_t>(field(0), uses_segments ? 1 : 0, 0);
      builder.AddElement<uint32_t>(field(1), entries.size(), 0);
    });
    const auto backend = builder.CreateString(delegate.backend);
    entries.push_back(table([&] {
      builder.AddOffset(field(0), backend);
      builder.AddOffset(field(1), reference);
    }));
  }
  const auto name = builder.CreateString("forward");
  const auto delegate_list = builder.CreateVector(entries);
  const auto methods = builder.CreateVector(std::vector{table([&] {
    builder.AddOffset(field(0), name);
    builder.AddOffset(field(7), delegate_list);
  })});
  const auto data_list = builder.CreateVector(data);
  builder.Finish(table([&] {
                   builder.AddOffset(field(1), methods);
                   builder.AddOffset(field(uses_segments ? 4 : 3), data_list);
                 }),
                 "ET12");
  std::string file(reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize());
  if (!uses_segments) return file;

  // The extended header goes between the identifier and the rest, which moves the root.
  constexpr uint32_t kHeaderSize = 32;
  const uint32_t root = flatbuffers::ReadScalar<uint32_t>(file.data()) + kHeaderSize;
  const uint64_t base = file.size() + kHeaderSize;
  file.insert(8, std::string("eh00").append(kHeaderSize - 4, '\0'));
  std::memcpy(file.data(), &root, sizeof(root));
  std::memcpy(file.data() + 24, &base, sizeof(base));
  return file + segments;
}

std::string inputOf(const std::string& file, const std::string& choice = {}) {
  return parseGraph(SharedBytes::copyOf(bytesOf(file)), {.function = choice})
      .blocks.at(0)
      .inputs.at(0);
}

TEST_CASE("the TOSA delegates of an ExecuTorch program are read, inline or from segments") {
  for (const bool uses_segments : {false, true}) {
    const std::string one =
        programOf({{"XnnpackBackend", "x"}, {"TOSABackend", "a"}}, uses_segments);
    CHECK(inputOf(one) == "a");
    CHECK(inputOf(one, "forward") == "a");
    const std::string two = programOf({{"TOSABackend", "a"}, {"TOSABackend", "b"}}, uses_segments);
    CHECK(inputOf(two, "2") == "b");
    CHECK(contains(refusalOf([&] { inputOf(two); }), "2 TOSA delegates; give --function"));
    CHECK(contains(refusalOf([&] { inputOf(one.substr(0, one.size() / 2)); }), "cut short"));
  }
  CHECK(contains(refusalOf([] {
                   inputOf(programOf({{"EthosUBackend", "x"}}, false));
                 }),
                 "no TOSABackend delegate (its backends: \"EthosUBackend\")"));
}

TEST_CASE("a model of another format is named, with the command that converts it") {
  const auto refusal = [](const std::string& opening) {
    return refusalOf([&] { inputOf(opening + "....."); });
  };
  CHECK(contains(refusal("abcdTFL3"), "tosa-converter-for-tflite"));
  CHECK(contains(refusal("ML\xEFR"), "mlir-opt"));
  CHECK(contains(refusal("VGF1"), "model-converter"));
  CHECK(contains(refusal("\x08\x09\x12\x07pytorch"), "torch-mlir-import-onnx"));
}

}  // namespace
}  // namespace assay::test
