#include "dump/c_array.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>

#include "core/elements.h"
#include "core/shape.h"
#include "core/text.h"
#include "dump/c_literal.h"
#include "dump/text_cursor.h"
#include "io/tensor_file_name.h"

namespace assay {
namespace {

struct CType {
  std::string_view name;
  DType type;
};

/// Of the words in a declaration, the one that comes first here decides: "short int" is a short.
/// "long" alone is missing because its width depends on the target.
constexpr auto kCTypes = std::to_array<CType>({
    {"int8_t", DType::Int8},    {"int16_t", DType::Int16},   {"int32_t", DType::Int32},
    {"int64_t", DType::Int64},  {"uint8_t", DType::Int8},    {"uint16_t", DType::Int16},
    {"uint32_t", DType::Int32}, {"uint64_t", DType::Int64},  {"float", DType::Fp32},
    {"double", DType::Fp64},    {"float32_t", DType::Fp32},  {"float16_t", DType::Fp16},
    {"_Float16", DType::Fp16},  {"__fp16", DType::Fp16},     {"__bf16", DType::Bf16},
    {"q7_t", DType::Int8},      {"q15_t", DType::Int16},     {"q31_t", DType::Int32},
    {"bool", DType::Int8},      {"_Bool", DType::Int8},      {"char", DType::Int8},
    {"short", DType::Int16},    {"long long", DType::Int64}, {"long", DType::Unknown},
    {"int", DType::Int32},      {"unsigned", DType::Int32},
});

bool isDigit(char c) { return c >= '0' && c <= '9'; }
bool isLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

/// The length of the word, number, quoted text or single sign that `text` starts with.
size_t tokenLength(std::string_view text) {
  size_t length = 1;
  if (text[0] == '"' || text[0] == '\'') {
    const auto is_open = [&] { return text[length] != text[0] && text[length] != '\n'; };
    while (length < text.size() && is_open()) length += text[length] == '\\' ? 2 : 1;
    return length + (length < text.size() && text[length] == text[0] ? 1 : 0);
  }
  const bool is_number = isDigit(text[0]) || text[0] == '.';
  if (!is_number && !isLetter(text[0])) return 1;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    const bool is_exponent_sign =
        (c == '-' || c == '+') && std::strchr("eEpP", text[length - 1]) != nullptr;
    if (!isLetter(c) && !isDigit(c) && !(is_number && (c == '.' || is_exponent_sign))) break;
  }
  return length;
}

/// Empty at the end of the file.
std::string_view nextToken(TextCursor& cursor) {
  return cursor.skipBlanks() ? cursor.take(tokenLength(cursor.rest())) : std::string_view();
}

/// What has been seen of a statement.
struct Declaration {
  const CType* type = kCTypes.end();
  std::string last_word;
  /// The word before the first "[", or the one after the "<...>" of a std::array or std::vector.
  std::string array_name;
  bool is_container = false;
  bool follows_template = false;
  bool is_assigned = false;

  void add(std::string_view token) {
    if (token == "[" && array_name.empty()) array_name = last_word;
    if (is_container && follows_template && isLetter(token[0]) && token != "const" &&
        array_name.empty()) {
      array_name = token;
    }
    is_container =
        (is_container || (token == "<" && (last_word == "array" || last_word == "vector"))) &&
        (token != "(" || array_name.empty());
    if (token != "const") follows_template = token == ">";
    is_assigned = is_assigned || token == "=";
    if (!isLetter(token[0]) || !array_name.empty()) return;
    const std::string_view word = token == "long" && last_word == "long" ? "long long" : token;
    type = std::min(type, std::ranges::find(kCTypes, word, &CType::name));
    last_word = token;
  }
};

class CArraySource : public Source {
 public:
  CArraySource(const Path& path, const Declaration& declaration, TextPosition start)
      : Source(path.native() + ":" + declaration.array_name),
        path_(path),
        type_(declaration.type == kCTypes.end() ? CType{} : *declaration.type),
        bookmarks_{{start}} {}

  ByteWindow read(ByteRange range, WordFormat /*word*/) const override {
    auto filled = emptyWindow(range.size());
    std::vector<uint8_t>& flags = filled.first.flags;
    walk(range.begin / itemSize(), [&](uint64_t bits, const Bookmark& after) {
      const int64_t end = std::min(after.count * itemSize(), range.end);
      for (int64_t at = (after.count - 1) * itemSize(); at < end; ++at, bits >>= 8) {
        if (at < range.begin) continue;
        filled.second[at - range.begin] = static_cast<std::byte>(bits);
        flags[at - range.begin] = 0;
      }
      return end < range.end;
    });
    if (!flags.empty() && flags.back() == 0) flags = {};
    return std::move(filled.first);
  }

  std::vector<Spot> locate(const std::vector<int64_t>& addresses,
                           WordFormat /*word*/) const override {
    std::vector<Spot> spots = spotsFrom(0, addresses);
    for (Spot& spot : spots) {
      const int64_t index = spot.byte_address / itemSize();
      walk(index, [&](uint64_t /*bits*/, const Bookmark& after) {
        if (after.count > index) spot.line = after.position.line;
        return after.count <= index;
      });
    }
    return spots;
  }

 private:
  /// The place after so many elements, from which a walk can be taken up again.
  struct Bookmark {
    static constexpr int64_t kInterval = 4096;

    TextPosition position;
    int64_t count = 0;
    int64_t depth = 1;
  };

  Outline scan() override {
    if (type_.type == DType::Unknown) {
      throw CannotRun(fmt::format(
          "line {}: the size of the array's type is not known; use float or a type of <stdint.h>",
          bookmarks_[0].position.line));
    }
    bookmarks_.resize(1);
    int64_t count = 0;
    walk(0, [&](uint64_t /*bits*/, const Bookmark& after) {
      count = after.count;
      if (count % Bookmark::kInterval == 0) bookmarks_.push_back(after);
      return true;
    });
    const bool may_be_bits = type_.name.starts_with('u') || type_.name == "char" ||
                             type_.name == "short" || type_.name == "int";
    return {.end_word = count * itemSize(),
            .array = {{type_.type, may_be_bits, {count}, std::string(type_.name)}}};
  }

  int64_t itemSize() const { return static_cast<int64_t>(storageBytes(type_.type)); }

  /// Visits elements from `first` or earlier on, until `visit` returns false. Nested braces are
  /// flattened, and casts to a known type are passed over.
  void walk(int64_t first, const std::function<bool(uint64_t, const Bookmark&)>& visit) const {
    const Bookmark start =
        bookmarks_[std::min(first / Bookmark::kInterval, std::ssize(bookmarks_) - 1)];
    TextCursor cursor(path_);
    cursor.moveTo(start.position);
    int64_t count = start.count;
    bool is_negative = false;
    bool needs_comma = count > 0;
    for (int64_t depth = start.depth; depth > 0;) {
      const std::string_view token = nextToken(cursor);
      if (token.empty()) cursor.refuse("the file is cut short, inside the array");
      if (token == "{" || token == "}") {
        depth += token == "{" ? 1 : -1;
      } else if (token == ",") {
        if (!needs_comma) cursor.refuse("a number is missing before the comma");
        needs_comma = false;
      } else if (token == "(" || token == ")" ||
                 std::ranges::find(kCTypes, token, &CType::name) != kCTypes.end()) {
        continue;
      } else if (needs_comma) {
        cursor.refuse(fmt::format("a comma is missing before {}", quote(token)));
      } else if (token == "-" || token == "+") {
        is_negative = is_negative != (token == "-");
      } else if (const auto bits = parseCLiteral(token, is_negative, type_.type)) {
        if (!visit(*bits, {cursor.position(), ++count, depth})) return;
        is_negative = false;
        needs_comma = true;
      } else {
        cursor.refuse(fmt::format("{} is no number that {} can hold",
                                  quote((is_negative ? "-" : "") + std::string(token)),
                                  type_.name));
      }
    }
  }

  Path path_;
  CType type_;
  /// The first is just after the opening brace.
  std::vector<Bookmark> bookmarks_;
};

std::string cTypeOf(DType type) {
  if (type == DType::Fp32 || type == DType::Fp64) return type == DType::Fp32 ? "float" : "double";
  return fmt::format("{}int{}_t", isFloat(type) ? "u" : "", 8 * storageBytes(type));
}

}  // namespace

std::vector<Member> listCArrays(const Path& path) {
  std::vector<Member> members;
  TextCursor cursor(path);
  Declaration declaration;
  for (std::string_view token = nextToken(cursor); !token.empty(); token = nextToken(cursor)) {
    if (token == "{" && (declaration.is_assigned || declaration.is_container) &&
        !declaration.array_name.empty()) {
      members.push_back({declaration.array_name,
                         std::make_shared<CArraySource>(path, declaration, cursor.position())});
    }
    if (token == ";" || token == "{" || token == "}") {
      declaration = {};
    } else {
      declaration.add(token);
    }
  }
  return members;
}

std::string formatCArray(const NamedArray& named) {
  const Tensor& array = named.array;
  const DType type = array.type();
  const bool as_bits = isFloat(type) && type != DType::Fp32 && type != DType::Fp64;
  // The prefix keeps names such as "float" and "0" from being anything but identifiers.
  std::string text = fmt::format("/* {} {} */\n#include <math.h>\n#include <stdint.h>\n\n",
                                 nameOf(type), formatShape(array.shape())) +
                     fmt::format("static const {} g_{}[{}] = {{", cTypeOf(type),
                                 identifierOf(named.name), array.size());
  constexpr int64_t kPerLine = 8;
  for (int64_t i = 0; i < array.size(); ++i) {
    text += i % kPerLine == 0 ? "\n    " : " ";
    text += as_bits ? fmt::format("{:#x}", bitsAt(array, i)) : formatCLiteral(array, i);
    text += ',';
  }
  return text + "\n};\n";
}

std::string identifierOf(std::string_view name) {
  std::string identifier = sanitizedName(name);
  std::ranges::replace_if(
      identifier, [](char c) { return c == '.' || c == '-'; }, '_');
  return identifier;
}

}  // namespace assay
