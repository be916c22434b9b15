// JUnit XML, which regression dashboards read.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "findings/findings.h"

namespace assay {

struct JunitCase {
  enum class Outcome : uint8_t { Passed, Failed, Errored, Skipped };

  std::string name;
  std::string class_name;
  Outcome outcome = Outcome::Passed;
  /// One line, and the details. Neither is written for a case that passed.
  std::string message;
  std::string details;
  double seconds = 0;
  /// What dashboards sort failures by. It may be empty.
  std::string type;
};

/// Any bytes as text for XML or HTML, between elements or in double quotes.
std::string escapedMarkup(std::string_view raw);

/// `output` is text about all the cases together.
std::string junitXml(const std::string& suite, const std::vector<JunitCase>& cases,
                     std::string_view output = {});

/// A case for each dumped tensor and each output. An origin fails, or is skipped if it is waived.
/// What makes the verdict inconclusive is an error.
std::string junitReport(const Findings& findings);

}  // namespace assay
