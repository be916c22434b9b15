// Writes a good dump under options that the input picks, edits its file or its map as the rest of
// the input says, and reads it back. Its seeds only give the fuzzer long inputs to start with.
#include <unistd.h>

#include <cstdlib>

#include "core/elements.h"
#include "dump/dump.h"
#include "dump/dump_writer.h"
#include "dump/readings.h"
#include "graph/builder.h"
#include "tests/fuzz/fuzz_target.h"

namespace assay {
namespace {

constexpr std::string_view kMap =
    R"({"base": "0x100", "order": "graph", "file": "sram", "tensors": [
 {"name": "in", "address": 264, "shape": [1, 3, 2, 5], "layout": "strides:512,128,64,8"},
 {"name": "t", "partial": true, "parts": [
  {"shape": [1, 1, 3, 5], "offset": 0, "layout": "nvdla:8,32,64"},
  {"start": [0, 1, 0, 0], "shape": [1, 1, 3, 5], "offset": 40, "layout": "nhcwb16:512,512"}]}]})";

class Choices {
 public:
  explicit Choices(std::string_view input) : rest_(input) {}

  bool empty() const { return rest_.empty(); }
  std::string_view text(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  size_t byte() { return empty() ? 0 : static_cast<unsigned char>(text(1)[0]); }
  template <class T>
  T among(std::initializer_list<T> all) {
    return all.begin()[byte() % all.size()];
  }

 private:
  std::string_view rest_;
};

/// In memory where the system has such a folder, which is many times faster.
struct Scratch {
  Path path = (std::filesystem::exists("/dev/shm") ? Path("/dev/shm")
                                                   : std::filesystem::temp_directory_path()) /
              ("dump-fuzzer-" + std::to_string(getpid()));
  ~Scratch() { std::filesystem::remove_all(path); }
};

void edit(const Path& file, Choices& choices) {
  std::string content(mapFile(file).text());
  while (!choices.empty()) {
    const size_t high = choices.byte();
    const size_t at = (high << 8 | choices.byte()) % (content.size() + 1);
    const size_t removed = choices.byte();
    content.replace(at, removed == 255 ? std::string::npos : removed % 16,
                    choices.text(choices.byte()));
  }
  writeFile(file, content);
}

void readAll(const Dump& dump, bool tries_other_flags) {
  for (const DumpedTensor& tensor : dump.tensors()) {
    const DeviceTensor loaded = dump.load(tensor.key);
    if (!loaded.states.empty() && std::ssize(loaded.states) != loaded.values.size()) std::abort();
    // This reads every element, so the sanitizer sees a tensor that reaches past its file.
    loaded.values.clone();
    dump.locate(tensor.key, {0, loaded.values.size() - 1});
    if (!tries_other_flags) continue;
    const std::vector<std::string> readings = otherReadingsOf(dump.storedAs(tensor.key));
    if (!readings.empty()) dump.loadWith(tensor.key, readings.back());
  }
}

DumpOptions chooseOptions(Choices& choices) {
  return {
      .format = choices.among({"hex", "c", "npy", "npz", "safetensors", "raw", "memb", "decimal"}),
      .layout = choices.among({"", "nchw", "nc1hwc0:4"}),
      .word_bits = choices.among({0, 8, 32, 128}),
      .lane_order = choices.among({"", "high-first"}),
      .stored_as = choices.among({"", "int32", "fp32"}),
      .packed = choices.among({false, true}),
      .partial = choices.among({false, true})};
}

void fuzz(const SharedBytes& input) {
  Choices choices(input.text());
  const DType type = choices.among({DType::Int8, DType::Int4, DType::Int16, DType::Int48,
                                    DType::Bool, DType::Fp16, DType::Fp32, DType::Fp8E4M3});
  Tensor value = Tensor::zeros(type, {1, 2, 3, 5});
  for (int64_t i = 0; i < value.size(); ++i) setBits(value, i, type == DType::Bool ? i % 2 : i % 7);
  BlockBuilder block;
  block.output(block.add(Op::Identity, {block.input(type, value.shape(), "in")}, type,
                         value.shape(), {}, "t"));
  const Graph graph = block.graph();

  const Scratch scratch;
  const Path folder = scratch.path / "dump";
  DumpOptions options = chooseOptions(choices);
  const bool is_image =
      choices.among({false, true}) && (options.format == "hex" || options.format == "raw");
  if (is_image) writeFile(options.map = scratch.path / "map.json", kMap);
  DumpWriter writer(folder, graph, options);
  if (is_image) writer.add("in", value);
  writer.add("t", value);
  writer.commit();

  // That takes far longer than all the rest.
  const bool tries_other_flags = choices.byte() == 255;
  const bool edits_map = choices.among({false, true}) && is_image;
  edit(edits_map ? options.map : std::filesystem::directory_iterator(folder)->path(), choices);
  readAll(Dump(folder, graph, options), tries_other_flags);
}

}  // namespace
}  // namespace assay

ASSAY_FUZZ(assay::fuzz)
