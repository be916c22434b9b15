#include "ops/op_def.h"

namespace assay {
namespace {

Features extensionOf(DType type) {
  switch (type) {
    case DType::Int4: return kExtInt4;
    case DType::Int48: return kExtInt16;
    case DType::Int64: return kExtInt64;
    case DType::Bf16: return kExtBf16;
    case DType::Fp8E4M3: return kExtFp8E4M3;
    case DType::Fp8E5M2: return kExtFp8E5M2;
    case DType::Fp8UE8M0: return kExtMxCommon;
    case DType::Fp4E2M1: return kExtMxFp4E2M1;
    case DType::Fp6E2M3: return kExtMxFp6E2M3;
    case DType::Fp6E3M2: return kExtMxFp6E3M2;
    case DType::MxInt8: return kExtMxInt8;
    case DType::Bs32Fp8E4M3: return kExtMxCommon | kExtMxFp8E4M3;
    case DType::Bs32Fp8E5M2: return kExtMxCommon | kExtMxFp8E5M2;
    default: return isBlockScaled(type) ? kExtMxCommon | extensionOf(valueTypeOf(type)) : 0;
  }
}

}  // namespace

std::optional<size_t> OpDef::findInput(Role role) const {
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (inputs[index].role == role) return index;
  }
  return std::nullopt;
}

std::optional<size_t> OpDef::zeroPointOf(size_t index) const {
  if (input(index).role == Role::Weight) return findInput(Role::WeightZeroPoint);
  return index == 0 ? findInput(Role::InputZeroPoint) : std::nullopt;
}

Edition editionOf(DType type) { return type > DType::Fp8E5M2 ? Edition::Tosa11 : Edition::Tosa10; }

DType Operand::typeIn(const TypeRow& row) const {
  if (fixed_type != DType::Unknown) return fixed_type;
  // One element cannot be block-scaled, so the zero point of such a tensor is Fp32.
  return is_single && isBlockScaled(row.types[column]) ? DType::Fp32 : row.types[column];
}

TypeRow::TypeRow(std::vector<DType> columns, Features also_needs)
    : types(std::move(columns)), needs(also_needs) {
  const auto is_bool = [](DType type) { return type == DType::Bool; };
  if (std::any_of(types.begin(), types.end(), isFloat)) {
    needs |= kProFp;
  } else if (std::ranges::count(types, DType::Int64) > 0) {
    needs |= kAnyProfile;
  } else {
    needs |= std::all_of(types.begin(), types.end(), is_bool) ? kAnyProfile : kProInt;
  }
  for (const DType type : types) {
    needs |= extensionOf(type);
    since = std::max(since, editionOf(type));
  }
}

std::vector<TypeRow> draftRows(std::vector<TypeRow> rows) {
  for (TypeRow& row : rows) row.since = Edition::Tosa11;
  return rows;
}

std::vector<TypeRow> rowsOf(std::initializer_list<DType> types, Features also_needs) {
  std::vector<TypeRow> rows;
  for (const DType type : types) rows.push_back(TypeRow({type}, also_needs));
  return rows;
}

std::vector<TypeRow> operator+(std::vector<TypeRow> a, const std::vector<TypeRow>& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

std::vector<TypeRow> floatRows() { return rowsOf({DType::Fp16, DType::Bf16, DType::Fp32}); }

std::vector<TypeRow> fp8Rows() { return rowsOf({DType::Fp8E4M3, DType::Fp8E5M2}); }

std::vector<DType> mixedFloats() {
  std::vector types{DType::Fp8E4M3, DType::Fp8E5M2, DType::Fp16, DType::Bf16, DType::Fp32};
  for (const DType type : kBlockScaledTypes) types.push_back(type);
  return types;
}

std::vector<TypeRow> dataMovementRows() {
  return rowsOf({DType::Bool, DType::Int8, DType::Int16, DType::Int32, DType::Int64}) + fp8Rows() +
         floatRows();
}

}  // namespace assay
