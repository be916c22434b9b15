#pragma once

#include <cstdint>

namespace assay {

/// The fields of the tables that all old schemas share.
namespace slot {
enum Root : uint8_t { kVersion, kParts };
enum Mark : uint8_t { kMajor, kMinor, kPatch, kDraft };
/// Of regions, blocks and tensors.
inline constexpr int kName = 0;
inline constexpr int kRegionBlocks = 1;
enum Block : uint8_t { kOperators = 1, kTensors, kBlockInputs, kBlockOutputs };
enum Tensor : uint8_t { kShape = 1, kType, kData, kVariable, kUnranked, kVariableName };
enum Operator : uint8_t { kOp, kTag, kAttributes, kInputs, kOutputs, kQuantTag, kQuantInfo };
}  // namespace slot

}  // namespace assay
