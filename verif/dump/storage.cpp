#include "dump/storage.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/arithmetic.h"
#include "core/float_format.h"
#include "core/shape.h"

namespace assay {
namespace {

bool isBelowByte(DType type) { return type != DType::Bool && bitWidth(type) < 8; }
bool canBePacked(DType type) { return isBelowByte(type) || type == DType::Int48; }

bool canHold(DType stored, DType type) {
  return isFloat(stored) == isFloat(type) && bitWidth(stored) >= bitWidth(type);
}

Encoding encodingOf(const DumpOptions& options, DType type) {
  if (options.packed && canBePacked(type)) return {type, bitWidth(type)};
  const DType stored = storedTypeOf(options);
  if (stored != DType::Unknown && canHold(stored, type)) return {stored, bitWidth(stored)};
  return {type, static_cast<int>(storageBytes(type)) * 8};
}

std::string describe(DType type, const Shape& shape) {
  return fmt::format("{} {}", nameOf(type), formatShape(shape));
}

Shape withoutOnes(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

/// Reads an array's items as the tensor's elements.
Fit fitAsElements(const Piece& piece, DType type, const ArrayOutline& array) {
  Encoding encoding{array.type, bitWidth(array.type)};
  // Few formats have names for the MX types, so those may come as signed bytes too.
  const bool is_mx_byte = array.type == DType::Int8 && (saturates(type) || type == DType::Fp8UE8M0);
  if (isFloat(type) && (array.may_be_bits || is_mx_byte)) {
    const Encoding declared = encodingOf(piece.options, type);
    encoding.type = declared.bits == encoding.bits ? declared.type : array.type;
  }
  const bool type_fits = canHold(encoding.type, type);
  if (!type_fits) encoding = encodingOf({}, type);
  Fit fit{{encoding, {}, Layout(layoutOf(piece.options), piece.shape, encoding.bits)}};

  const Layout& layout = fit.storage.layout;
  const int64_t count = elementCount(array.shape);
  const Shape dims = withoutOnes(array.shape);
  const bool is_flat = dims.size() <= 1 || layout.storedShape().size() == 1;
  const bool is_short = count < layout.leastSize();
  const bool shape_fits = is_flat ? count <= layout.size() && (!is_short || piece.options.partial)
                                  : dims == withoutOnes(layout.storedShape());
  if (!type_fits) {
    fit.misfit =
        fmt::format("the array holds {}, but the tensor is {}", array.type_name, nameOf(type));
  } else if (!shape_fits) {
    fit.misfit =
        fmt::format("the array has shape {}, but {} is stored as {}", formatShape(array.shape),
                    describe(type, piece.shape), formatShape(layout.storedShape()));
  }
  return fit;
}

/// Such as "40 words, up to line 43".
std::string describeLength(const Outline& outline, int64_t first_word) {
  const int64_t words = outline.end_word - first_word;
  if (!outline.text) return fmt::format("{} bytes", words);
  return fmt::format("{} words{} and ends at line {}", words,
                     first_word > 0 ? fmt::format(" from @{:x}", first_word) : "",
                     outline.text->last_line);
}

void checkLength(Fit& fit, const Piece& piece, DType type, const Outline& outline) {
  const Storage& storage = fit.storage;
  const int64_t word = storage.word.bytes;
  const int64_t first_word = piece.offset ? 0 : storage.begin / word;
  // The last word, or the last item of an array, may have spare lanes.
  const int64_t grain = outline.array ? static_cast<int64_t>(storageBytes(outline.array->type)) : 1;
  const int64_t words = ceilDivide(storage.encoding.bytesFor(storage.layout.size()), word);
  const int64_t least_end = ceilDivide(storage.range().end, word);
  const bool is_too_short = !piece.options.partial && outline.end_word < least_end;
  // A simulator dumps a memory that is deeper than its tensor with X in the words beyond.
  const int64_t end_word = outline.text ? outline.text->end_of_known : outline.end_word;
  const bool is_too_long =
      !piece.offset && end_word - first_word > ceilDivide(words, grain) * grain;
  if (!is_too_short && !is_too_long) return;

  const std::string place = piece.offset ? fmt::format(" at offset {:#x}", *piece.offset) : "";
  const std::string unit = outline.text ? fmt::format(" of {} bits", word * 8) : "";
  fit.misfit =
      fmt::format("the file has {}, but {}{} needs {}{}", describeLength(outline, first_word),
                  describe(type, piece.shape), place, piece.offset ? least_end : words, unit);
}

/// Three bits make an octal digit, so a word's first digit may reach past its last byte.
int spareBitsOf(int radix) { return radix == 8 ? 2 : 0; }

/// Reads the source as a run of bytes.
Fit fitAsBytes(const Piece& piece, DType type, const Outline& outline, bool packed) {
  DumpOptions options = piece.options;
  options.packed = packed;
  // An image holds several types, so its words cannot be one element each.
  if (outline.text && piece.offset && options.word_bits == 0) {
    options.word_bits =
        static_cast<int>(std::min<int64_t>(ceilDivide(outline.text->bits, 8) * 8, kMaxWordBits));
  }
  Fit fit{storageOf(options, type, piece.shape, outline.text ? outline.text->radix : 0)};
  const int64_t word = fit.storage.word.bytes;
  // A file of one tensor may count its addresses from where the tensor lies in a larger memory.
  fit.storage.begin = piece.offset.value_or(options.partial ? 0 : outline.first_word * word);
  if (outline.text && outline.text->short_end_bits > 0 && fit.storage.word.high_first) {
    const int64_t bytes_in_last = fit.storage.range().end - (outline.end_word - 1) * word;
    fit.storage.word.has_short_end = outline.text->short_end_bits == 8 * bytes_in_last;
  }

  if (outline.text && outline.text->bits > 8 * word + spareBitsOf(outline.text->radix)) {
    fit.misfit = fmt::format("line {}: a word has {} digits, but the words of {} have {} bits",
                             outline.text->widest_line, outline.text->digits,
                             describe(type, piece.shape), word * 8);
  } else {
    checkLength(fit, piece, type, outline);
  }
  return fit;
}

bool mayBeMemory(const ArrayOutline& array, DType type) {
  const bool is_plain = array.may_be_bits || array.type == DType::Int8;
  return is_plain && (withoutOnes(array.shape).size() <= 1 || isBelowByte(type));
}

}  // namespace

Storage storageOf(const DumpOptions& options, DType type, const Shape& shape, int radix) {
  const bool is_text = radix != 0;
  Encoding encoding = encodingOf(options, type);
  WordFormat word;
  if (is_text) word.bytes = options.word_bits > 0 ? options.word_bits / 8 : encoding.bytesFor(1);
  // A word that is read from the left gives each element's high byte first, too.
  const bool is_mirrored = is_text && isHighLaneFirst(options) && word.bytes * 8 != encoding.bits;
  word.high_first = is_mirrored && word.bytes > 1;
  if (encoding.bits == 4) encoding.high_first = isHighLaneFirst(options);
  if (encoding.bits > 8) encoding.high_first = isBigEndian(options) != is_mirrored;
  if (!isFloat(type) && options.signed_bits < encoding.bits)
    encoding.signed_bits = options.signed_bits;
  if (radix == 10 && isFloat(type) && word.bytes * 8 == encoding.bits)
    word.real_type = encoding.type;
  return {encoding, word, Layout(layoutOf(options), shape, encoding.bits)};
}

Storage requireFit(const Piece& piece, DType type) {
  const Fit fit = fitOf(piece, type);
  if (!fit.misfit.empty()) throw CannotRun(fit.misfit);
  return fit.storage;
}

Fit fitOf(const Piece& piece, DType type) {
  const Outline& outline = piece.source->outline();
  const DumpOptions& options = piece.options;
  const bool is_packed = options.packed && canBePacked(type);
  if (piece.offset) return fitAsBytes(piece, type, outline, is_packed);

  const bool packing_is_open =
      canBePacked(type) && !is_packed && !options.partial && encodingOf(options, type).type == type;
  std::vector<Fit> fits;
  const bool may_be_bytes = !outline.array || mayBeMemory(*outline.array, type);
  if (outline.array && !(is_packed && may_be_bytes)) {
    fits.push_back(fitAsElements(piece, type, *outline.array));
  }
  if (may_be_bytes) fits.push_back(fitAsBytes(piece, type, outline, is_packed));
  if (may_be_bytes && packing_is_open) {
    fits.push_back(fitAsBytes(piece, type, outline, true));
  }
  const auto good = std::ranges::find(fits, "", &Fit::misfit);
  return good == fits.end() ? fits.front() : *good;
}

}  // namespace assay
