// Reading a file in place, which is quicker than copying it, without seeing what is written to it
// later. A lease makes the system hold back any process that opens the file for writing, and tell
// us by a signal. The mapping is then replaced by a copy. Since a signal belongs to the whole
// process, the leases are kept outside any object.
#pragma once

#include <memory>

#include "io/open_file.h"

namespace assay {

/// For the main() of a program that does not fork, since a child would not get the signal.
void allowLeases();

/// Null if there is no lease to be had, as for another user's file, one that is open for writing,
/// or one on a network.
std::shared_ptr<void> mapUnderLease(const OpenFile& file, size_t size);

}  // namespace assay
