#include "io/tensor_file_name.h"

namespace assay {

std::string sanitizedName(std::string_view tensor_name) {
  std::string name;
  bool inside_character = false;
  for (const char c : tensor_name) {
    const bool is_plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
                          (c >= '0' && c <= '9') || c == '.' || c == '_' || c == '-';
    // The several bytes of a UTF-8 character give one "_".
    const auto byte = static_cast<unsigned char>(c);
    if (!inside_character || (byte & 0xC0) != 0x80) name += is_plain ? c : '_';
    inside_character = byte >= 0x80;
  }
  return name;
}

}  // namespace assay
