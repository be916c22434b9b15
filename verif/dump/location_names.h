// The names that a compiler's source model has for a graph's tensors.
#pragma once

#include <map>
#include <string>

#include "graph/linked_block.h"

namespace assay {

/// A converter lowers one layer to several operators, and gives each the layer's name as its
/// location. LiteRT calls the layer's result by that name too, so the name stands for the result of
/// the last of those operators. A name with several such results is left out.
std::map<std::string, TensorId> tensorsByLocation(const LinkedBlock& block);

}  // namespace assay
