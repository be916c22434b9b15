// Reads its input as a waveform, a log of writes, a log of checksums, Vela's table, or a list of
// numbers. The first byte picks which, and the options.
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <fstream>

#include "dump/bus_reader.h"
#include "dump/checksum_log.h"
#include "dump/dump_map.h"
#include "dump/transfer.h"
#include "dump/word_file.h"
#include "graph/builder.h"
#include "tests/fuzz/fuzz_target.h"

namespace assay {
namespace {

/// In memory where the system has such a folder, which is many times faster.
struct ScratchFile {
  Path path = (std::filesystem::exists("/dev/shm") ? Path("/dev/shm")
                                                   : std::filesystem::temp_directory_path()) /
              ("capture-fuzzer-" + std::to_string(getpid()) + ".xml");
  ~ScratchFile() { std::filesystem::remove(path); }
};

Graph smallGraph() {
  BlockBuilder block;
  const Shape shape{1, 4, 2, 3};
  block.output(block.add(Op::Identity, {block.input(DType::Int8, shape, "in")}, DType::Int8, shape,
                         {}, "t"));
  return block.graph();
}

void readWrites(const Path& path, const DumpOptions& options) {
  const std::shared_ptr<WriteLog> log = readBusWrites(path, options);
  const int64_t end = std::ssize(log->bytes());
  const int64_t last = log->addressAt(end - 1);
  const std::shared_ptr<Source> memory = log->memoryAt({end / 2, end});
  // The byte that was written last is in the memory.
  if (memory->read({last, last + 64}, {}).data.bytes[0] != log->bytes().back()) std::abort();
  if (memory->locate({last, log->addressAt(0)}, {})[0].is_unwritten) std::abort();
}

void readWords(const Path& path, int radix, DType type, const DumpOptions& options) {
  Piece piece = wholePiece({5}, options);
  piece.source = openWordFile(path, radix);
  const StoredTensor tensor{type, piece.shape, piece.shape, {piece}};
  readTensor(tensor);
  locateElements(tensor, {0, 4});
}

void fuzz(const SharedBytes& input) {
  if (input.bytes.empty()) return;
  const auto choice = std::to_integer<size_t>(input.bytes[0]);
  const ScratchFile file;
  std::ofstream(file.path, std::ios::binary) << input.text().substr(1);
  DumpOptions options{.word_bits = (choice & 0x40) != 0 ? 32 : 0,
                      .lane_order = (choice & 0x80) != 0 ? "high-first" : "",
                      .partial = true};
  const Graph graph = smallGraph();
  switch (choice % 8) {
    case 0: options.port = "clock=c,valid=v,ready=!r,address=a,data=d,strobe=s"; [[fallthrough]];
    case 1: return readWrites(file.path, options);
    case 2: readChecksumLog(file.path, TensorNames(graph)); return;
    case 3: readDumpMap({.map = file.path}, TensorNames(graph)); return;
    default:
      return readWords(file.path, std::array{10, 10, 2, 16}[choice % 4],
                       (choice & 8) != 0 ? DType::Fp16 : DType::Int16, options);
  }
}

}  // namespace
}  // namespace assay

ASSAY_FUZZ(assay::fuzz)
