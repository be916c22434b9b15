#pragma once

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/text.h"
#include "io/allowance.h"
#include "io/file.h"

namespace assay {

/// The base of a flatbuffer's reader. Flatbuffers may point many times at one object, so a small
/// file can describe a huge graph, and verifying all of it first would take as long. So each entry
/// is verified just before it is read, and what is read counts against an allowance.
class WireWalker {
 public:
  template <class Entry>
  using List = flatbuffers::Vector<flatbuffers::Offset<Entry>>;

  explicit WireWalker(const SharedBytes& file)
      : file_(file),
        start_(reinterpret_cast<const uint8_t*>(file.bytes.data())),
        // Constants may lie past the 2 GiB that a flatbuffer can span.
        verifier_(start_, std::min<size_t>(file.bytes.size(), INT32_MAX - 1), 64, UINT32_MAX),
        allowance_(file.bytes.size()) {}

  static void verify(bool is_sound) {
    if (!is_sound)
      throw CannotRun("the graph is cut short or damaged: its flatbuffer does not verify");
  }

  static void requireFewDimensions(const std::string& tensor, size_t rank) {
    if (rank <= kMaxDimensions) return;
    throw CannotRun("tensor " + quote(tensor) + " has more than " + std::to_string(kMaxDimensions) +
                    " dimensions");
  }

  flatbuffers::Verifier& verifier() { return verifier_; }
  void charge(size_t bytes) { allowance_.charge(bytes); }

  /// The root table, which is still to be opened.
  template <class Root>
  const Root* rootAs() {
    verify(verifier_.VerifyOffset(0) != 0);
    return flatbuffers::GetRoot<Root>(start_);
  }

  /// Verifies a table and the offsets in the given fields, but not what they point to.
  void openTable(const void* entry, std::initializer_list<flatbuffers::voffset_t> fields) {
    const auto& table = *static_cast<const flatbuffers::Table*>(entry);
    verify(table.VerifyTableStart(verifier_));
    for (const flatbuffers::voffset_t field : fields) verify(table.VerifyOffset(verifier_, field));
    verifier_.EndTable();
  }

  template <class Entry, class Visit>
  void forEach(const List<Entry>* list, Visit visit) {
    verify(verifier_.VerifyVector(list));
    for (flatbuffers::uoffset_t i = 0; list != nullptr && i < list->size(); ++i) {
      const size_t slot = list->Data() - start_ + sizeof(flatbuffers::uoffset_t) * i;
      const size_t offset = verifier_.VerifyOffset(slot);
      // Even a reference to a misaligned entry is undefined.
      verify(offset != 0 && verifier_.Verify<flatbuffers::uoffset_t>(slot + offset));
      visit(*list->Get(i));
    }
  }

  std::string readText(const flatbuffers::String* text) {
    verify(verifier_.VerifyString(text));
    charge(sizeof(std::string) + (text == nullptr ? 0 : text->size()));
    return text == nullptr ? std::string() : text->str();
  }

  std::vector<std::string> readNames(const List<flatbuffers::String>* list) {
    std::vector<std::string> names;
    verify(verifier_.VerifyVector(list));
    constexpr size_t kUsualMost = 8;
    if (list != nullptr) names.reserve(std::min<size_t>(list->size(), kUsualMost));
    forEach(list, [&](const flatbuffers::String& name) { names.push_back(readText(&name)); });
    return names;
  }

 protected:
  const SharedBytes& file_;
  const uint8_t* start_;
  flatbuffers::Verifier verifier_;

 private:
  Allowance allowance_;
};

}  // namespace assay
