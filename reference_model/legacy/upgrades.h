// How each old operator that has changed is checked and upgraded.
#pragma once

#include <vector>

#include "legacy/node_upgrade.h"

namespace assay {

// upgrade_windows.cpp
void upgradePool(NodeUpgrade& node);
void upgradeConvolution(NodeUpgrade& node);
void upgradeTransposeConv2d(NodeUpgrade& node);
void upgradeFullyConnected(NodeUpgrade& node);
std::vector<const Rule*> oldWindowRules();

// upgrade_resize.cpp
void upgradeResize(NodeUpgrade& node);
std::vector<const Rule*> oldResizeRules();

// upgrade_operands.cpp
void upgradeBroadcast(NodeUpgrade& node);
void upgradeMul(NodeUpgrade& node);
void upgradeMatmul(NodeUpgrade& node);
void upgradeNegate(NodeUpgrade& node);
void upgradeClamp(NodeUpgrade& node);
void upgradeTable(NodeUpgrade& node);
void upgradeRescale(NodeUpgrade& node);
void upgradeConcat(NodeUpgrade& node);
void upgradePad(NodeUpgrade& node);
void upgradeReshape(NodeUpgrade& node);
void upgradeSlice(NodeUpgrade& node);
void upgradeTile(NodeUpgrade& node);
void upgradeTranspose(NodeUpgrade& node);
void upgradeCondIf(NodeUpgrade& node);
std::vector<const Rule*> oldOperandRules();

// upgrade_shapes.cpp
/// For any operator whose result is a shape, which is always known beforehand.
void foldShape(NodeUpgrade& node);
std::vector<const Rule*> oldShapeRules();

}  // namespace assay
