#include "io/leased_file.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>

namespace assay {
namespace {

class Lease {
 public:
  bool claim() { return change(Stage::Free, Stage::Busy); }

  /// For one that is claimed. It must be ended even if this gives null.
  void* map(const OpenFile& file, size_t size) {
    size_ = size;
    data_ = MAP_FAILED;
    descriptor_ = fcntl(file.number(), F_DUPFD_CLOEXEC, 0);
    if (fcntl(descriptor_, F_SETLEASE, F_RDLCK) == 0)
      data_ = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, descriptor_, 0);
    stage_ = data_ == MAP_FAILED ? Stage::Over : Stage::Held;
    // The signal may have come already.
    giveWayToWriter();
    return data_ == MAP_FAILED ? nullptr : data_;
  }

  /// Safe in a signal handler. Without memory for a copy, this is left an ordinary mapping.
  void giveWayToWriter() {
    if (stage_ != Stage::Held || fcntl(descriptor_, F_GETLEASE) == F_RDLCK) return;
    if (!change(Stage::Held, Stage::Busy)) return;
    void* copy = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy != MAP_FAILED) {
      std::memcpy(copy, data_, size_);
      mremap(copy, size_, size_, MREMAP_MAYMOVE | MREMAP_FIXED, data_);
    }
    fcntl(descriptor_, F_SETLEASE, F_UNLCK);
    stage_ = Stage::Over;
  }

  void end() {
    while (!change(Stage::Held, Stage::Busy) && !change(Stage::Over, Stage::Busy)) sched_yield();
    if (data_ != MAP_FAILED) munmap(data_, size_);
    if (descriptor_ >= 0) close(descriptor_);
    stage_ = Stage::Free;
  }

 private:
  enum class Stage : uint8_t { Free, Busy, Held, Over };

  bool change(Stage from, Stage to) { return stage_.compare_exchange_strong(from, to); }

  std::atomic<Stage> stage_ = Stage::Free;
  std::atomic<int> descriptor_ = -1;
  void* data_ = nullptr;
  size_t size_ = 0;
};

struct Leases {
  std::atomic<bool> are_allowed = false;
  /// Each holds a file descriptor, so there are only a few.
  std::array<Lease, 8> all;
};

Leases& leases() {
  static constinit Leases the_leases;
  return the_leases;
}

void onLeaseBreak(int /*signal*/) {
  const int saved_errno = errno;
  for (Lease& lease : leases().all) lease.giveWayToWriter();
  errno = saved_errno;
}

}  // namespace

void allowLeases() { leases().are_allowed = std::signal(SIGIO, onLeaseBreak) != SIG_ERR; }

std::shared_ptr<void> mapUnderLease(const OpenFile& file, size_t size) {
  if (!leases().are_allowed) return nullptr;
  Lease* const lease = std::ranges::find_if(leases().all, &Lease::claim);
  if (lease == leases().all.end()) return nullptr;
  std::shared_ptr<void> mapping(lease->map(file, size), [lease](void*) { lease->end(); });
  return mapping ? mapping : nullptr;
}

}  // namespace assay
