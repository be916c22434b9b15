// Which of the many writes to a reused buffer belong to one tensor.
#pragma once

#include <vector>

#include "dump/write_log.h"
#include "locate/byte_search.h"
#include "locate/placement.h"

namespace assay {

/// The positions of the writes that store a tensor at `address`, rising, given one of them. They
/// may come in any order, and with other writes between. The window grows both ways until a write
/// stores a byte a second time, which shows that it belongs to another use of the buffer.
std::vector<ByteRange> windowAround(const WriteLog& log, int64_t position, int64_t address,
                                    const StoredBytes& tensor);
/// Adds all later writes to the same bytes.
void extendToEnd(const WriteLog& log, ByteRange addresses, std::vector<ByteRange>& window);

/// Makes the piece read the memory as that window left it.
void readFromWindow(const WriteLog& log, const std::vector<ByteRange>& window, Piece& piece);
/// Gives the file, the address and the times.
Placement describeWindow(const WriteLog& log, int64_t address,
                         const std::vector<ByteRange>& window);

}  // namespace assay
