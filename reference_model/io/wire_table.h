#pragma once

#include <span>

#include "io/wire_walker.h"

namespace assay {

/// A table of a flatbuffer, read by the numbers of its fields. That suits a file whose schema is
/// known only after a look inside, or of which little is needed. Each access verifies what it
/// touches.
class WireTable {
 public:
  /// A null `table` is one without any field.
  WireTable(WireWalker& walker, const flatbuffers::Table* table) : walker_(walker), table_(table) {
    walker.charge(sizeof(flatbuffers::Table*));
    if (table != nullptr) walker.openTable(table, {});
  }
  static WireTable rootOf(WireWalker& walker) {
    return {walker, walker.rootAs<flatbuffers::Table>()};
  }

  bool exists() const { return table_ != nullptr; }
  bool has(int slot) const { return exists() && table_->CheckField(fieldOf(slot)); }

  template <class T>
  T scalar(int slot, T fallback = {}) const {
    if (!has(slot)) return fallback;
    WireWalker::verify(table_->VerifyField<T>(walker_.verifier(), fieldOf(slot), sizeof(T)));
    return table_->GetField<T>(fieldOf(slot), fallback);
  }
  bool flag(int slot) const { return scalar<uint8_t>(slot) != 0; }

  /// The elements in place.
  template <class T>
  std::span<const T> elements(int slot) const {
    const auto* list = pointer<flatbuffers::Vector<T>>(slot);
    WireWalker::verify(walker_.verifier().VerifyVector(list));
    if (list == nullptr) return {};
    return {list->data(), list->size()};
  }
  /// Whether the file has room for the list, if its elements are of this type.
  template <class T>
  bool couldHold(int slot) const {
    return walker_.verifier().VerifyVector(pointer<flatbuffers::Vector<T>>(slot));
  }
  template <class Stored, class Wanted = int64_t>
  std::vector<Wanted> numbers(int slot) const {
    const std::span<const Stored> stored = elements<Stored>(slot);
    walker_.charge(stored.size() * sizeof(Wanted));
    return {stored.begin(), stored.end()};
  }

  std::string text(int slot) const { return walker_.readText(pointer<flatbuffers::String>(slot)); }
  std::vector<std::string> names(int slot) const {
    return walker_.readNames(pointer<WireWalker::List<flatbuffers::String>>(slot));
  }

  WireTable table(int slot) const { return {walker_, pointer<flatbuffers::Table>(slot)}; }
  template <class Visit>
  void forEachTable(int slot, Visit visit) const {
    walker_.forEach(pointer<WireWalker::List<flatbuffers::Table>>(slot),
                    [&](const flatbuffers::Table& entry) { visit(WireTable(walker_, &entry)); });
  }

 private:
  static flatbuffers::voffset_t fieldOf(int slot) {
    return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(slot));
  }

  template <class T>
  const T* pointer(int slot) const {
    if (!has(slot)) return nullptr;
    WireWalker::verify(table_->VerifyOffset(walker_.verifier(), fieldOf(slot)));
    return table_->GetPointer<const T*>(fieldOf(slot));
  }

  WireWalker& walker_;
  const flatbuffers::Table* table_;
};

}  // namespace assay
