#include "io/npy_header.h"

#include <fmt/format.h>

#include <charconv>
#include <cstring>
#include <set>

#include "core/text.h"

namespace assay {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kMaxDimensions = 64;

/// Reads the small part of Python's syntax that a header is written in.
class HeaderScanner {
 public:
  explicit HeaderScanner(std::string_view text) : whole_(text), rest_(text) {}

  bool take(std::string_view token) {
    skipSpace();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) fail();
  }

  std::string_view string() {
    if (take("[")) throw CannotRun("the array has a structured type, which is no tensor");
    const char mark = take("\"") ? '"' : (expect("'"), '\'');
    const size_t end = rest_.find(mark);
    if (end == std::string_view::npos) fail();
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool boolean() { return take("True") || (expect("False"), false); }

  Shape tuple() {
    Shape shape;
    expect("(");
    while (!take(")")) {
      if (shape.size() == kMaxDimensions) throw CannotRun("the array has over 64 dimensions");
      shape.push_back(dimension());
      take("L");  // Python 2 marks long integers.
      take(",");
    }
    return shape;
  }

  [[noreturn]] void fail() const {
    const size_t end = whole_.find_last_not_of(" \n") + 1;
    throw CannotRun("the .npy header is malformed: " + printable(whole_.substr(0, end)));
  }

 private:
  void skipSpace() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  int64_t dimension() {
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc() || value < 0) fail();
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  std::string_view whole_;
  std::string_view rest_;
};

void parseType(std::string_view descr, NpyArray& array) {
  std::string_view code = descr;
  array.big_endian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  if (code == "?") code = "b1";
  const bool is_known = code.size() == 2 && code.find_first_of("biufV") == 0 &&
                        code.find_last_of("1248") == 1 && (code[0] != 'b' || code[1] == '1');
  if (!is_known) {
    throw CannotRun(fmt::format("the array's type {} is none that a tensor has", quote(descr)));
  }
  array.kind = code[0];
  array.item_size = code[1] - '0';
}

void parseDictionary(std::string_view text, NpyArray& array) {
  HeaderScanner scanner(text);
  std::set<std::string_view> keys;
  scanner.expect("{");
  while (!scanner.take("}")) {
    const std::string_view key = *keys.insert(scanner.string()).first;
    scanner.expect(":");
    if (key == "descr") {
      parseType(scanner.string(), array);
    } else if (key == "fortran_order") {
      array.fortran_order = scanner.boolean();
    } else if (key == "shape") {
      array.shape = scanner.tuple();
    } else {
      scanner.fail();
    }
    scanner.take(",");
  }
  if (keys.size() != 3) scanner.fail();
}

}  // namespace

NpyArray parseNpyHeader(std::string_view file) {
  if (file.empty()) throw CannotRun("the file is empty");
  if (file.starts_with("PK"))
    throw CannotRun("this is a zip archive such as .npz, not a .npy file");
  if (!file.starts_with(kMagic.substr(0, file.size()))) throw CannotRun("this is not a .npy file");

  const size_t length_at = kMagic.size() + 2;
  const int version = file.size() > kMagic.size() ? file[kMagic.size()] : 1;
  if (version < 1 || version > 3)
    throw CannotRun(fmt::format(".npy format {} is unknown", version));
  const size_t text_at = length_at + (version == 1 ? 2 : 4);
  uint32_t length = 0;
  if (file.size() >= text_at) std::memcpy(&length, &file[length_at], text_at - length_at);
  if (file.size() < text_at + length) throw CannotRun("the file is cut short, inside its header");

  NpyArray array{.data_offset = text_at + length};
  parseDictionary(file.substr(text_at, length), array);
  return array;
}

}  // namespace assay
