#include "fast/workers.h"

#include <sys/resource.h>

#include <algorithm>

#include "tests/support/test_support.h"

namespace assay::fast {

TEST_CASE("workers: threads leave most of a limited address space to tensors") {
  rlimit usual{};
  getrlimit(RLIMIT_AS, &usual);
  const rlimit limited{std::min(rlim_t{4} << 30, usual.rlim_cur), usual.rlim_max};
  setrlimit(RLIMIT_AS, &limited);
  rlimit in_force{};
  getrlimit(RLIMIT_AS, &in_force);
  const Workers workers(128);
  setrlimit(RLIMIT_AS, &usual);
  // An emulator ignores the request, and then nothing limits the threads.
  const bool is_limited = in_force.rlim_cur == limited.rlim_cur;
  CHECK((workers.countFor(INT64_MAX) <= 16) == is_limited);
}

}  // namespace assay::fast
