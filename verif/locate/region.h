// The parts of a capture in which tensors are looked for: unnamed files, an image, or bus writes.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "dump/matching.h"
#include "dump/write_log.h"
#include "locate/pattern.h"
#include "locate/placement.h"

namespace assay {

class CaptureRegion;

/// A place at which one tensor may lie.
struct CaptureSite {
  const CaptureRegion* region = nullptr;
  /// How to read the tensor there.
  Piece piece;
  /// What it takes of the region, rising: a file's number, bytes of an image, or positions in a
  /// log.
  std::vector<ByteRange> extent;
  /// Whether the capture itself shows something of just this size there, as a file does.
  bool has_own_bounds = false;

  using Id = std::tuple<const CaptureRegion*, int64_t, int64_t>;
  Id id() const { return {region, piece.offset.value_or(0), extent.front().begin}; }
};

int64_t lengthOf(const std::vector<ByteRange>& ranges);
/// Whether two sites cannot both be there.
bool collide(const CaptureSite& a, const CaptureSite& b);
StoredTensor storedAt(const CaptureSite& site, DType type);
/// The parts of `whole` outside the ranges, which may come in any order.
std::vector<ByteRange> stretchesOutside(std::vector<ByteRange> taken, ByteRange whole);

/// What is known when a tensor is looked for.
struct Query {
  const Pattern& pattern;
  DumpOptions options;
  /// An output must still be there when the capture ends.
  bool is_output = false;
};

class CaptureRegion {
 public:
  virtual ~CaptureRegion() = default;

  /// The sites that a right part of the tensor points to.
  virtual std::vector<CaptureSite> find(const Query& query) const = 0;
  /// Sites within the free stretches that may hold the tensor even if all of it is wrong, the
  /// likeliest first. `operand` is the site of a tensor that it is made from, or null.
  virtual std::vector<CaptureSite> guess(const Query& query, const std::vector<ByteRange>& free,
                                         const CaptureSite* operand) const = 0;
  /// With its lanes in another order, a tensor is most like itself a few bytes from where it
  /// starts. These are the aligned sites around such a one, where there is a choice.
  virtual std::vector<CaptureSite> alignedNear(const CaptureSite& /*site*/) const { return {}; }
  /// The address of a buffer of just the tensor's size that holds one repeated byte or X, within
  /// the free stretches.
  virtual std::optional<int64_t> findBlankBuffer(const Query& /*query*/,
                                                 const std::vector<ByteRange>& /*free*/) const {
    return std::nullopt;
  }
  /// The end of all extents, which is about the number of places that chance can try.
  virtual int64_t size() const = 0;
  /// Whether the extents are moments, so that a result cannot come before its operands.
  virtual bool isTimed() const { return false; }
  /// Gives the file, the address and the times.
  virtual Placement describe(const CaptureSite& site) const = 0;
};

/// Files of one tensor each. They are numbered in the natural order of their names.
std::unique_ptr<CaptureRegion> regionOfFiles(std::vector<UnnamedItem> files);
/// Whether the file has the size and the type of that tensor.
bool fitsFile(const UnnamedItem& file, DType type, const Shape& shape, const DumpOptions& options);
/// Null if the file's content cannot be the bytes of a memory.
std::unique_ptr<CaptureRegion> regionOfImage(UnnamedItem file);
std::unique_ptr<CaptureRegion> regionOfWrites(std::shared_ptr<const WriteLog> log);

}  // namespace assay
