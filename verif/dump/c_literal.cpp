#include "dump/c_literal.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "core/elements.h"
#include "core/float_format.h"
#include "core/text.h"

namespace assay {
namespace {

template <class Number, class Style>
std::optional<Number> parseWhole(std::string_view text, Style style) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number, style);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

std::optional<uint64_t> parseMagnitude(std::string_view text) {
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  text = text.substr(0, text.find_last_not_of("ul") + 1);
  if (text.starts_with("0x")) return parseWhole<uint64_t>(text.substr(2), 16);
  if (text.starts_with("0b")) return parseWhole<uint64_t>(text.substr(2), 2);
  return parseWhole<uint64_t>(text, text.starts_with('0') ? 8 : 10);
}

std::optional<double> parseReal(std::string_view text, DType type) {
  if (text == "nan" || text == "inf" || text == "infinity") return text == "nan" ? NAN : INFINITY;
  const bool is_hex = text.starts_with("0x");
  if (text.find_first_of(is_hex ? "p" : ".e") == std::string_view::npos) {
    return parseMagnitude(text);
  }
  if (text.ends_with("f16")) text.remove_suffix(3);
  if (text.ends_with('f') || text.ends_with('l')) text.remove_suffix(1);
  if (is_hex) return parseWhole<double>(text.substr(2), std::chars_format::hex);
  // Going through a double would round twice.
  if (type == DType::Fp32) {
    if (const auto real = parseWhole<float>(text, std::chars_format::general)) return real;
  }
  return parseWhole<double>(text, std::chars_format::general);
}

}  // namespace

std::optional<uint64_t> parseCLiteral(std::string_view literal, bool is_negative, DType type) {
  const std::string text = toLower(literal);
  if (isFloat(type)) {
    const std::optional<double> real = parseReal(text, type);
    if (!real) return std::nullopt;
    return encodeFloat(type, is_negative ? -*real : *real);
  }
  const std::optional<uint64_t> magnitude = parseMagnitude(text);
  const uint64_t all_ones = UINT64_MAX >> (64 - bitWidth(type));
  // printf("%#x") gives a negative element with its sign extended to an int or a long long.
  for (const uint64_t wide : {uint64_t{UINT32_MAX}, uint64_t{UINT64_MAX}}) {
    const bool is_extended = magnitude && *magnitude <= wide && wide - *magnitude <= all_ones / 2;
    if (is_extended && !is_negative && wide > all_ones) return *magnitude & all_ones;
  }
  if (!magnitude || *magnitude > (is_negative ? all_ones / 2 + 1 : all_ones)) return std::nullopt;
  return is_negative ? 0 - *magnitude : *magnitude;
}

std::string formatCLiteral(const Tensor& tensor, int64_t index) {
  if (!isFloat(tensor.type())) return std::to_string(integerAt(tensor, index));
  const double value = realAt(tensor, index);
  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) return value < 0 ? "-INFINITY" : "INFINITY";
  const bool is_single = tensor.type() == DType::Fp32;
  std::string text =
      is_single ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return is_single ? text + 'f' : text;
}

}  // namespace assay
