#include <fmt/format.h>
#include <algorithm>
#include <array>
#include "cause/models.h"

namespace assay {
namespace {

/// On a shorter axis a shift cannot be told from a swap or a reversal.
constexpr int64_t kShortestAxis = 4;

/// What the place that is left empty holds.
enum class Vacancy : uint8_t { OtherEnd, Zero, Edge };
constexpr std::array kVacancyNames{"the other end", "zero", "the edge"};

int64_t sourceAlong(int64_t position, int64_t length, Vacancy vacancy) {
  if (position >= 0 && position < length) return position;
  if (vacancy == Vacancy::Zero) return kFilled;
  return vacancy == Vacancy::Edge ? std::clamp<int64_t>(position, 0, length - 1)
                                  : (position + length) % length;
}

/// The shift is within each stretch of `length` items, which lie `stride` elements apart.
Fault shifted(const std::string& along, int64_t length, int64_t stride, int64_t offset,
              Vacancy vacancy) {
  const auto compute = [=](const Operation& whole, const Box& box) {
    const auto sources = mapCoordinates(box, [&](const Shape& at) {
      const int64_t index = indexOf(at, whole.shape());
      const int64_t position = index / stride % length;
      const int64_t source = sourceAlong(position - offset, length, vacancy);
      return source == kFilled ? kFilled : index + (source - position) * stride;
    });
    return gather(whole.result, box.size, sources);
  };
  const std::string_view filler = kVacancyNames[static_cast<size_t>(vacancy)];
  return Fault::computing(
             fmt::format("writes its result one place too {} along {}, and fills in {}",
                         offset > 0 ? "late" : "early", along, filler),
             {parameter("along", along), parameter("offset", offset), parameter("fill", filler)},
             compute)
      .rare();
}

void addShifts(Faults& faults, const std::string& along, int64_t length, int64_t stride) {
  if (length < kShortestAxis) return;
  for (const int64_t offset : {1, -1}) {
    for (const Vacancy vacancy : {Vacancy::OtherEnd, Vacancy::Zero, Vacancy::Edge}) {
      faults.push_back(shifted(along, length, stride, offset, vacancy));
    }
  }
}

Faults variants(const Operation& operation) {
  Faults faults;
  const Shape& shape = operation.shape();
  const int64_t size = operation.result.value.size();
  int64_t stride = size;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    stride /= shape[axis];
    addShifts(faults, fmt::format("axis {}", axis), shape[axis], stride);
  }
  if (std::ranges::find(shape, size) == shape.end()) addShifts(faults, "the whole buffer", size, 1);
  return faults;
}

}  // namespace

FaultModel outputShiftModel() {
  return {.name = "output-shift",
          .site = FaultSite::Result,
          .shown_by = "a ramp in which no two results are equal, passed through IDENTITY",
          .variants = variants};
}

}  // namespace assay
