#include "io/pte_file.h"

#include <fmt/format.h>

#include <cstring>
#include <set>

#include "core/text.h"
#include "io/wire_table.h"

namespace assay {
namespace {

// The fields of ExecuTorch's program.fbs that lead to a delegate's bytes.
enum Program : uint8_t { kMethods = 1, kInlineData = 3, kSegments = 4 };
enum Method : uint8_t { kMethodName = 0, kDelegates = 7 };
enum Delegate : uint8_t { kBackend, kReference };
enum Reference : uint8_t { kIsInSegment, kIndex };
enum Segment : uint8_t { kOffset, kSize };
constexpr int kBytes = 0;

struct FoundDelegate {
  std::string method;
  bool is_in_segment;
  uint32_t index;
};

/// Segments follow the flatbuffer. A header after the identifier says where.
uint64_t segmentBase(const SharedBytes& file) {
  constexpr size_t kHeader = 8;
  constexpr size_t kBaseField = 24;
  uint64_t base = 0;
  WireWalker::verify(file.bytes.size() >= kBaseField + sizeof(base) &&
                     file.text().substr(kHeader).starts_with("eh"));
  std::memcpy(&base, file.bytes.data() + kBaseField, sizeof(base));
  return base;
}

ByteSpan bytesOf(const SharedBytes& file, const WireTable& root, const FoundDelegate& delegate) {
  ByteSpan bytes;
  uint32_t index = 0;
  root.forEachTable(
      delegate.is_in_segment ? int{kSegments} : kInlineData, [&](const WireTable& entry) {
        if (index++ != delegate.index) return;
        if (!delegate.is_in_segment) {
          bytes = std::as_bytes(entry.elements<uint8_t>(kBytes));
          return;
        }
        bytes = file.bytes;
        for (const uint64_t skipped : {segmentBase(file), entry.scalar<uint64_t>(kOffset)}) {
          WireWalker::verify(skipped <= bytes.size());
          bytes = bytes.subspan(skipped);
        }
        WireWalker::verify(entry.scalar<uint64_t>(kSize) <= bytes.size());
        bytes = bytes.first(entry.scalar<uint64_t>(kSize));
      });
  WireWalker::verify(!bytes.empty());
  return bytes;
}

const FoundDelegate& choose(const std::vector<FoundDelegate>& delegates,
                            const std::string& choice) {
  constexpr size_t kMaxListed = 20;
  std::vector<const FoundDelegate*> chosen;
  std::string list;
  for (size_t i = 0; i < delegates.size(); ++i) {
    if (choice == std::to_string(i + 1)) return delegates[i];
    if (choice.empty() || choice == delegates[i].method) chosen.push_back(&delegates[i]);
    if (i < kMaxListed) list += fmt::format("\n  {}  in {}", i + 1, printable(delegates[i].method));
  }
  if (chosen.size() == 1) return *chosen.front();
  throw CannotRun(fmt::format(
      "the ExecuTorch program has {} TOSA delegates; give --function one of these numbers:{}",
      delegates.size(), list));
}

}  // namespace

bool isExecuTorchProgram(const SharedBytes& file) {
  const std::string_view opening = file.text().substr(0, 8);
  return opening.size() == 8 && opening.substr(4).starts_with("ET") &&
         opening.find_first_not_of("0123456789", 6) == std::string_view::npos;
}

SharedBytes tosaDelegateOf(const SharedBytes& program, const std::string& choice) {
  WireWalker walker(program);
  const WireTable root = WireTable::rootOf(walker);
  std::vector<FoundDelegate> delegates;
  std::set<std::string> other_backends;
  root.forEachTable(kMethods, [&](const WireTable& method) {
    method.forEachTable(kDelegates, [&](const WireTable& delegate) {
      const std::string backend = delegate.text(kBackend);
      if (backend != "TOSABackend") return static_cast<void>(other_backends.insert(backend));
      const WireTable reference = delegate.table(kReference);
      delegates.push_back({method.text(kMethodName), reference.flag(kIsInSegment),
                           reference.scalar<uint32_t>(kIndex)});
    });
  });
  if (delegates.empty()) {
    throw CannotRun(fmt::format(
        "the ExecuTorch program has no TOSABackend delegate (its backends: {}); lower the model "
        "with TOSAPartitioner, or keep its .tosa files with dump_intermediate_artifacts_to",
        quoteList(std::vector(other_backends.begin(), other_backends.end()))));
  }
  const ByteSpan bytes = bytesOf(program, root, choose(delegates, choice));
  const bool is_aligned = reinterpret_cast<uintptr_t>(bytes.data()) % 16 == 0;
  return is_aligned ? SharedBytes{program.owner, bytes, program.is_mapped}
                    : SharedBytes::copyOf(bytes);
}

}  // namespace assay
