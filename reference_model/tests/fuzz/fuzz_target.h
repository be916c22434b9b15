#pragma once

#include <cstdint>

#include "io/file.h"

/// Makes a libFuzzer target of a function that takes a file's content as SharedBytes. A CannotRun
/// is the right answer to a bad file; any other exception is a fault.
#define ASSAY_FUZZ(exercise)                                                      \
  extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {       \
    try {                                                                         \
      exercise(assay::SharedBytes::copyOf(std::as_bytes(std::span(data, size)))); \
    } catch (const assay::CannotRun&) {                                           \
    }                                                                             \
    return 0;                                                                     \
  }
