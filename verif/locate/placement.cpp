#include "locate/placement.h"

#include <fmt/format.h>

#include "core/text.h"

namespace assay {

std::string describePlace(const Placement& placement) {
  std::string text = printable(placement.file);
  if (placement.address) text += fmt::format(" at {:#x}", *placement.address);
  if (placement.first_time.empty()) return text;
  return fmt::format("{}, from {} to {}", text, printable(placement.first_time),
                     printable(placement.last_time));
}

}  // namespace assay
