// A tensor's elements on their way from storage, and into it.
#pragma once

#include "dump/device_tensor.h"
#include "dump/storage.h"

namespace assay {

DeviceTensor readTensor(const StoredTensor& tensor);
std::vector<ElementSource> locateElements(const StoredTensor& tensor,
                                          const std::vector<int64_t>& indices);

/// The bytes of the piece's box of `tensor`, whose shape is the view. Padding is zero.
SharedBytes storePiece(const Tensor& tensor, const Piece& piece, const Storage& storage);

}  // namespace assay
