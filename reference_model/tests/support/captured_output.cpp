#include "tests/support/captured_output.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

namespace assay::test {

CapturedOutput::CapturedOutput() : usual_{dup(STDOUT_FILENO), dup(STDERR_FILENO)} {
  std::fflush(nullptr);
  const int file = creat((folder_ / "output").c_str(), S_IRUSR | S_IWUSR);
  dup2(file, STDOUT_FILENO);
  dup2(file, STDERR_FILENO);
  close(file);
}

CapturedOutput::~CapturedOutput() {
  std::fflush(nullptr);
  dup2(usual_[0], STDOUT_FILENO);
  dup2(usual_[1], STDERR_FILENO);
  for (const int copy : usual_) close(copy);
}

std::string CapturedOutput::text() const {
  std::fflush(nullptr);
  return std::string(readFile(folder_ / "output").text());
}

}  // namespace assay::test
