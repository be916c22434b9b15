// What all file formats have in common: a run of bytes, some of them unknown or missing.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "io/file.h"
#include "tosa_assay/tensor.h"

namespace assay {

struct ByteRange {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

inline bool overlap(ByteRange a, ByteRange b) { return a.begin < b.end && b.begin < a.end; }

/// How the words of a text file become bytes. Other formats have words of one byte.
struct WordFormat {
  int64_t bytes = 1;
  /// The word's leftmost digits are its first byte.
  bool high_first = false;
  /// With high_first: a short last word holds the word's first bytes, as objcopy writes it.
  bool has_short_end = false;
  /// The type of a word that is written as a decimal fraction; Unknown for integers.
  DType real_type = DType::Unknown;

  bool operator==(const WordFormat&) const = default;
};

/// The bytes of a range.
struct ByteWindow {
  static constexpr uint8_t kLowHalfUnknown = 1;
  static constexpr uint8_t kHighHalfUnknown = 2;
  static constexpr uint8_t kMissing = 4;

  SharedBytes data;
  /// Those bits for each byte, or empty if none is set.
  std::vector<uint8_t> flags;
};

/// What a format with typed arrays says about one. Its bytes are little-endian and row-major.
struct ArrayOutline {
  /// A float type, or the integer type of the elements' width.
  DType type = DType::Unknown;
  /// Unsigned or untyped elements, which may be the bit patterns of floats or words of a memory.
  bool may_be_bits = false;
  Shape shape;
  /// The type in the format's own words.
  std::string type_name;
};

/// What a text that lists words says about them.
struct TextOutline {
  int radix = 16;
  /// The digits of the widest word, and the line where it first occurs. Of a decimal number, only
  /// the significant digits count.
  int64_t digits = 0;
  int64_t widest_line = 0;
  /// The bits that so many digits hold; 0 for decimal words, whose length says nothing.
  int64_t bits = 0;
  int64_t last_line = 0;
  /// The bits of the last word, if that alone is narrower than the rest.
  int64_t short_end_bits = 0;
  /// One past the highest address whose word is not all X.
  int64_t end_of_known = 0;
  /// The power of ten of the finest decimal place that any word has.
  int64_t finest_place = 0;
};

/// What can be known of a source before it is read as any one tensor.
struct Outline {
  /// The lowest word address, and one past the highest.
  int64_t first_word = 0;
  int64_t end_word = 0;
  std::optional<ArrayOutline> array;
  std::optional<TextOutline> text;
};

/// As in ElementSource, but for one byte.
struct Spot {
  int64_t byte_address = 0;
  int64_t line = 0;
  std::string time;
  bool is_unwritten = false;
};

/// A file, a member of an archive, or an array of a C file. It keeps none of its data in memory.
/// Its CannotRuns give the cause, and the caller adds name().
class Source {
 public:
  explicit Source(std::string name) : name_(std::move(name)) {}
  virtual ~Source() = default;

  const std::string& name() const { return name_; }
  /// Call it before the two below.
  const Outline& outline();
  /// The range may reach past the end, and those bytes are missing.
  virtual ByteWindow read(ByteRange range, WordFormat word) const = 0;
  virtual std::vector<Spot> locate(const std::vector<int64_t>& addresses,
                                   WordFormat word) const = 0;
  /// The same text with words of another radix. Null if this is no text, or it states its radix.
  virtual std::shared_ptr<Source> inRadix(int /*radix*/) { return nullptr; }

 private:
  virtual Outline scan() = 0;

  std::string name_;
  std::mutex scanning_;
  std::optional<Outline> outline_;
};

/// Like withFileName, but a message that names the file already, as mapFile's do, is left alone.
void withSourceName(const std::string& name, const std::function<void()>& action);

/// One of the several sources in a file.
struct Member {
  std::string name;
  /// Null if the member is no array.
  std::shared_ptr<Source> source;
};

/// For writing: a tensor's stored elements, and the name that they go under.
struct NamedArray {
  std::string name;
  Tensor array;
};

/// A range of bytes that are all in memory. It shares them unless it reaches past their end.
ByteWindow windowOf(const SharedBytes& bytes, ByteRange range);
/// A window whose bytes are all missing, and the same bytes for filling in.
std::pair<ByteWindow, std::span<std::byte>> emptyWindow(int64_t size);
/// The spots of bytes that start at `offset` in a binary file.
std::vector<Spot> spotsFrom(int64_t offset, const std::vector<int64_t>& addresses);
/// The integer type of 1, 2, 4 or 8 bytes.
DType integerTypeOfSize(size_t bytes);

std::shared_ptr<Source> openRaw(const Path& path);
/// An array in memory.
std::shared_ptr<Source> openArray(std::string name, ArrayOutline outline, SharedBytes elements);

}  // namespace assay
