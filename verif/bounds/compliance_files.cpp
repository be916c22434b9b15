#include "bounds/compliance_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/block_scaled.h"
#include "core/text.h"
#include "io/npy.h"
#include "ops/op_context.h"

namespace assay {
namespace {

using Kind = Accuracy::Kind;

struct ModeName {
  std::string_view mode;
  Kind kind;
  /// The key under which its parameters stand.
  const char* info;
  /// The parameter without which the rule would allow no error at all, if there is one.
  const char* required = nullptr;
};

constexpr std::array<ModeName, 10> kModes{{
    {"EXACT", Kind::Exact, ""},
    {"ULP", Kind::Ulp, "ulp_info", "ulp"},
    {"ABS_ERROR", Kind::AbsError, "abs_error_info"},
    {"DOT_PRODUCT", Kind::DotProduct, "dot_product_info", "ksb"},
    {"FP_SPECIAL", Kind::FpSpecial, ""},
    {"REDUCE_PRODUCT", Kind::ReduceProduct, "reduce_product_info", "n"},
    {"MAX_RELATIVE", Kind::MaxRelative, "max_relative_info", "max"},
    {"PRECOMPUTED", Kind::Precomputed, ""},
    {"RESCALE_INEXACT", Kind::RescaleInexact, "rescale_inexact_info"},
    {"FROM_BLOCK", Kind::FromBlock, ""},
}};

Accuracy parseParameters(Kind kind, const Json& info) {
  Accuracy accuracy{.kind = kind};
  const auto read = [&info](const char* key, auto& field) { field = info.value(key, field); };
  read("ulp", accuracy.ulp);
  read("ulp_lower", accuracy.ulp_lower);
  read("lower_bound", accuracy.lower_bound);
  read("normal_divisor", accuracy.normal_divisor);
  read("base_bound", accuracy.base_bound);
  read("max_compare", accuracy.max_compare);
  read("bound_as_magnitude", accuracy.bound_as_magnitude);
  read("s", accuracy.s);
  read("ksb", accuracy.ksb);
  // Older descriptors leave these two to the specification's formulas.
  accuracy.abs_bound = info.value("abs_bound", 2 * static_cast<double>(accuracy.ksb));
  accuracy.variance_error_bound =
      info.value("variance_error_bound", 4 * 0.4 * static_cast<double>(accuracy.ksb));
  read("n", accuracy.n);
  read("max", accuracy.max);
  read("scale", accuracy.scale);
  read("ulp_bound", accuracy.ulp_bound);
  read("unsigned_data", accuracy.unsigned_data);
  if (accuracy.normal_divisor <= 0) throw CannotRun("normal_divisor must be positive");
  return accuracy;
}

/// Arm's schema allows each mode only its own keys. Null for a mode that has none.
OrderedJson formatParameters(const Accuracy& a) {
  switch (a.kind) {
    case Kind::Ulp:
      return a.ulp_lower > 0 ? OrderedJson{{"ulp", a.ulp}, {"ulp_lower", a.ulp_lower}}
                             : OrderedJson{{"ulp", a.ulp}};
    case Kind::AbsError:
      return {{"lower_bound", a.lower_bound},
              {"normal_divisor", a.normal_divisor},
              {"base_bound", a.base_bound},
              {"max_compare", a.max_compare},
              {"bound_as_magnitude", a.bound_as_magnitude}};
    case Kind::DotProduct:
      return {{"s", a.s},
              {"ksb", a.ksb},
              {"abs_bound", std::llround(a.abs_bound)},
              {"variance_error_bound", a.variance_error_bound}};
    case Kind::ReduceProduct: return {{"n", a.n}};
    case Kind::MaxRelative: return {{"max", a.max}, {"scale", a.scale}, {"ulp_bound", a.ulp_bound}};
    case Kind::RescaleInexact: return {{"unsigned_data", a.unsigned_data}};
    default: return nullptr;
  }
}

Accuracy parseAccuracy(const Json& entry) {
  const auto mode = entry.at("mode").get<std::string>();
  for (const ModeName& known : kModes) {
    if (known.mode != mode) continue;
    const Json info = entry.value(known.info, Json::object());
    if (known.required != nullptr && !info.contains(known.required)) {
      throw CannotRun(fmt::format(
          "{} has no \"{}\", so the rule is incomplete or older than TOSA 1.0; `tosa_assay suite` "
          "and `diff` can judge the result without it",
          known.info, known.required));
    }
    return parseParameters(known.kind, info);
  }
  throw CannotRun(fmt::format("{} is no compliance mode of TOSA", quote(mode)));
}

const Json& findEntry(const Json& descriptor, std::string name) {
  const Json::json_pointer first_output("/ofm_name/0");
  if (name.empty() && descriptor.contains(first_output) && descriptor[first_output].is_string()) {
    name = descriptor[first_output].get<std::string>();
  }
  const Json::json_pointer tensors("/meta/compliance/tensors");
  if (!descriptor.contains(tensors) || !descriptor[tensors].contains(name)) {
    throw CannotRun(fmt::format("meta.compliance.tensors has no output {}", quote(name)));
  }
  return descriptor[tensors][name];
}

struct ArrayFile {
  Path path;
  NpyArray array;

  explicit ArrayFile(Path file) : path(std::move(file)) {
    const SharedBytes bytes = mapFile(path);
    array = withFileName(path, [&] { return parseNpy(bytes); });
  }

  Tensor as(DType type, const Shape& shape) const {
    if (array.item_size != storageBytes(type)) {
      refuseFile(path, fmt::format("holds {} where {} is due", array.typeName(), nameOf(type)));
    }
    return withFileName(path, [&] { return toTensor(array, type, shape); });
  }
};

/// An output's file, or "values,scales" for a block-scaled one. The scales are by default where the
/// model writes them.
struct OutputFile {
  ArrayFile values;
  std::optional<ArrayFile> scales;

  static OutputFile open(const Path& path, bool has_scales) {
    if (!has_scales) return {ArrayFile(path)};
    const std::string& list = path.native();
    const size_t comma = list.find(',');
    if (comma == std::string::npos) return {ArrayFile(path), ArrayFile(scaleFileOf(path))};
    return {ArrayFile(list.substr(0, comma)), ArrayFile(list.substr(comma + 1))};
  }

  Tensor as(DType type, Mode mode, const Shape& shape) const {
    const auto read = [mode](const ArrayFile& file, DType part, const Shape& part_shape) {
      const Tensor stored = file.as(storageIn(mode, part), part_shape);
      const auto owner = std::make_shared<Tensor>(stored);
      return Tensor(part, stored.storage(), part_shape, {owner, owner->mutableData<void>()});
    };
    if (!scales) return read(values, type, shape);
    return Tensor::blockScaled(read(values, type, shape),
                               read(*scales, DType::Fp8UE8M0, scaleShapeOf(shape)));
  }
};

}  // namespace

ComplianceEntry parseComplianceEntry(const Json& entry) try {
  const auto type_name = entry.at("data_type").get<std::string>();
  const std::optional<DType> type = dtypeNamed(type_name);
  if (!type || *type == DType::Unknown || *type > DType::MxInt8) {
    throw CannotRun(fmt::format("{} is no data type of TOSA", quote(type_name)));
  }
  ComplianceEntry parsed{parseAccuracy(entry), *type};
  parsed.scale_tensor_name = entry.value("scale_tensor_name", "");
  if (entry.contains("shape")) parsed.shape = entry["shape"].get<Shape>();
  // A shape_t value always has one axis. Arm's generator describes an empty one as having none.
  if (parsed.type == DType::Shape && parsed.shape == Shape{}) parsed.shape = Shape{0};
  return parsed;
} catch (const Json::exception& trouble) {
  throw CannotRun(fmt::format("meta.compliance is malformed: {}", trouble.what()));
}

void addComplianceEntry(OrderedJson& tensors, const std::string& name,
                        const ComplianceEntry& entry) {
  const ModeName& mode = *std::ranges::find(kModes, entry.accuracy.kind, &ModeName::kind);
  OrderedJson json{{"mode", mode.mode},
                   {"data_type", nameOf(valueTypeOf(entry.type))},
                   {"shape", entry.shape.value()}};
  if (const OrderedJson info = formatParameters(entry.accuracy); !info.is_null())
    json[mode.info] = info;
  if (isBlockScaled(entry.type)) {
    json["block_size"] = kBlockSize;
    const std::string scales = name + std::string(kScaleSuffix);
    json["scale_tensor_name"] = scales;
    tensors[scales] = {{"mode", "EXACT"},
                       {"data_type", nameOf(DType::Fp8UE8M0)},
                       {"shape", scaleShapeOf(*entry.shape)},
                       {"block_size", kBlockSize}};
  }
  tensors[name] = json;
}

Compliance checkResultFiles(const ResultFiles& files) {
  const Json descriptor = readJsonFile(files.test_desc);
  const Json* json =
      withFileName(files.test_desc, [&] { return &findEntry(descriptor, files.output_name); });
  const ComplianceEntry entry =
      withFileName(files.test_desc, [&] { return parseComplianceEntry(*json); });
  const bool has_scales = json->contains("scale_tensor_name");
  const OutputFile result = OutputFile::open(files.result, has_scales);
  const OutputFile reference = OutputFile::open(files.reference, has_scales);
  std::optional<ArrayFile> bounds;
  if (!files.bounds.empty() && !has_scales) bounds.emplace(files.bounds);

  try {
    const Shape shape = entry.shape.value_or(reference.values.array.shape);
    return checkCompliance(
        entry.accuracy, result.as(entry.type, Mode::Normal, shape),
        reference.as(entry.type, Mode::Precise, shape),
        bounds ? bounds->as(storageIn(Mode::Bounds, entry.type), shape) : Tensor());
  } catch (const CannotRun& misfit) {
    return {false, misfit.what()};
  }
}

}  // namespace assay
