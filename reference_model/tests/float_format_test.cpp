#include "core/float_format.h"

#include <cmath>

#include "tests/support/test_support.h"

namespace assay {

TEST_CASE("fp8 encodings are those of the OCP specification") {
  CHECK(decodeFloat(DType::Fp8E4M3, 0x7E) == 448);
  CHECK(decodeFloat(DType::Fp8E4M3, 0x01) == 0x1p-9);
  CHECK(decodeFloat(DType::Fp8E4M3, 0xB8) == -1);
  CHECK(std::isnan(decodeFloat(DType::Fp8E4M3, 0xFF)));
  CHECK(decodeFloat(DType::Fp8E5M2, 0x7B) == 57344);
  CHECK(decodeFloat(DType::Fp8E5M2, 0x01) == 0x1p-16);
  CHECK(decodeFloat(DType::Fp8E5M2, 0xFC) == -HUGE_VAL);
}

TEST_CASE("overflow does not saturate") {
  CHECK(roundTo(DType::Fp8E4M3, 464) == 448);
  CHECK(std::isnan(roundTo(DType::Fp8E4M3, 464.001)));
  CHECK(std::isnan(roundTo(DType::Fp8E4M3, HUGE_VAL)));
  CHECK(roundTo(DType::Fp8E5M2, 61439) == 57344);
  CHECK(roundTo(DType::Fp8E5M2, -61440) == -HUGE_VAL);
  CHECK(roundTo(DType::Fp16, 65519.999999) == 65504);
  CHECK(roundTo(DType::Fp16, 65520) == HUGE_VAL);
  CHECK(roundTo(DType::Bf16, 1e300) == HUGE_VAL);
}

TEST_CASE("every narrow format rounds a double once, to nearest even") {
  for (const DType type : {DType::Fp4E2M1, DType::Fp6E2M3, DType::Fp6E3M2, DType::MxInt8,
                           DType::Fp8E4M3, DType::Fp8E5M2, DType::Fp16, DType::Bf16}) {
    int wrong = 0;
    for (uint64_t bits = 0; decodeFloat(type, bits) < formatOf(type).normal_max; ++bits) {
      const double middle = (decodeFloat(type, bits) + decodeFloat(type, bits + 1)) / 2;
      wrong += encodeFloat(type, decodeFloat(type, bits)) != bits;
      wrong += encodeFloat(type, std::nextafter(middle, 0)) != bits;
      wrong += encodeFloat(type, middle) != bits + bits % 2;
      wrong += encodeFloat(type, std::nextafter(middle, HUGE_VAL)) != bits + 1;
    }
    CAPTURE(nameOf(type));
    CHECK(wrong == 0);
  }
}

}  // namespace assay
