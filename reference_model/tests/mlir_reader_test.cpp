// Reading MLIR text. Expected values are worked out from the specification and MLIR's language
// reference.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/elements.h"
#include "mlir/reader.h"
#include "runtime/graph_loader.h"
#include "tests/support/test_support.h"
#include "tools/graph_summary.h"
#include "tosa_assay/model.h"

namespace assay::test {
namespace {

using List = std::vector<int64_t>;

Graph parse(std::string_view text, const Options& options = {}) {
  return parseGraph(SharedBytes::copyOf(bytesOf(text)), options);
}

std::string refusalFor(std::string_view text, const Options& options = {}) {
  return refusalOf([&] { parse(text, options); });
}

RunResult run(std::string_view text, const std::vector<Tensor>& inputs = {},
              const Options& options = {}) {
  return Model(bytesOf(text), options).run(inputs);
}

/// The first output of a program that must be VALID.
Tensor resultOf(std::string_view text, const std::vector<Tensor>& inputs = {},
                const Options& options = {}) {
  const RunResult result = run(text, inputs, options);
  REQUIRE(describe(result.diagnostics) == "");
  return result.outputs.at(0);
}

std::string rulesOf(std::string_view text, const Options& options = {}) {
  const Model model(bytesOf(text), options);
  std::string rules;
  for (const Diagnostic& diagnostic : model.staticDiagnostics())
    rules += (rules.empty() ? "" : " ") + diagnostic.rule;
  return rules;
}

/// A function of %x, whose body defines %y.
std::string function(std::string_view input, std::string_view output, std::string_view body) {
  return fmt::format(
      "func.func @main(%x: tensor<{0}>) -> tensor<{1}> {{\n{2}\n  return %y : tensor<{1}>\n}}\n",
      input, output, body);
}

/// The function of one operation with the operand %x, and those that `before` defines.
std::string single(std::string_view input, std::string_view output, std::string_view operation,
                   std::string_view before = "", std::string_view more_types = "") {
  return function(input, output,
                  fmt::format("{}  %y = {} : (tensor<{}>{}) -> tensor<{}>", before, operation,
                              input, more_types, output));
}

std::string constant(std::string_view elements, std::string_view type,
                     std::string_view after = "") {
  return fmt::format(
      "func.func @main() -> tensor<{1}> {{\n"
      "  %c = \"tosa.const\"() <{{values = {0} : tensor<{1}>}}> : () -> tensor<{1}>\n"
      "  return %c : tensor<{1}>\n}}\n{2}",
      elements, type, after);
}

Tensor valueIn(std::string_view text) { return parse(text).blocks.at(0).tensors.at(0).value; }

List bitsIn(std::string_view elements, std::string_view type, std::string_view after = "") {
  const Tensor value = valueIn(constant(elements, type, after));
  List bits;
  for (int64_t i = 0; i < value.size(); ++i)
    bits.push_back(isFloat(value.type()) ? static_cast<int64_t>(bitsAt(value, i))
                                         : integerAt(value, i));
  return bits;
}

std::string shapeConstant(std::string_view name, std::string_view entries, int count) {
  return fmt::format(
      "  {0} = tosa.const_shape {{values = dense<{1}> : tensor<{2}xindex>}} : () -> "
      "!tosa.shape<{2}>\n",
      name, entries, count);
}

std::string repeated(std::string_view text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

TEST_CASE("MLIR: every syntax of an operator gives the same node") {
  for (const char* operation : {
           R"("tosa.max_pool2d"(%x) <{kernel = array<i64: 1, 2>, nan_mode = #tosa.nan_mode<IGNORE>,
              pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 2>}>)",
           R"("tosa.max_pool2d"(%x) {kernel = [1, 2], nan_mode = "IGNORE", pad = [0, 0, 0, 0],
              stride = [1 : i64, 2 : i64], other.note = #other.map<(d0) -> (d0)>, other.flag})",
           R"(tosa.max_pool2d %x {kernel = array<i64: 1, 2>, nan_mode = IGNORE, // A comment.
              pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 2>})",
           "tosa.max_pool2d %x kernel([1, 2]) stride([1, 2]) pad([0, 0, 0, 0]) nan_mode<IGNORE>"}) {
    CAPTURE(operation);
    const Tensor input = reals(DType::Fp32, {1, 1, 4, 1}, {1, 2, NAN, -3});
    CHECK(realsOf(resultOf(single("1x1x4x1xf32", "1x1x2x1xf32", operation), {input})) ==
          std::vector<double>{2, -3});
  }
}

TEST_CASE("MLIR: a module and a function in the generic form, with names for inputs and outputs") {
  const Graph graph = parse(R"("builtin.module"() ({
    "func.func"() ({
    ^bb0(%arg0: tensor<2xi32>, %arg1: tensor<2xi32>):
      %0 = "tosa.abs"(%arg0) : (tensor<2xi32>) -> tensor<2xi32>
      "func.return"(%0, %0, %arg1) : (tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> ()
    }) {arg_attrs = [{tosa.tensor_name = "a\22\5C"}, {}], sym_name = "f",
        function_type = (tensor<2xi32>, tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>, tensor<2xi32>),
        res_attrs = [{tosa.tensor_name = "first"}, {tosa.tensor_name = "again"}, {}]} : () -> ()
  }) {tosa.fbs_version = "1.1.0d"} : () -> ())");
  CHECK(graph.blocks[0].inputs == std::vector<std::string>{"a\"\\", "%arg1"});
  CHECK(graph.blocks[0].outputs == std::vector<std::string>{"first", "again", "%arg1"});
  CHECK(editionOf(graph.version) == Edition::Tosa11);
}

TEST_CASE("MLIR: constants in all their spellings") {
  CHECK(bitsIn("dense<[[1, -2], [255, 0x7F]]>", "2x2xi8") == List{1, -2, -1, 127});
  CHECK(bitsIn("dense<-7>", "3xi4") == List{-7, -7, -7});
  CHECK(bitsIn("dense<\"0x0F07\">", "2xi4") == List{-1, 7});
  CHECK(bitsIn("dense<\"0x03\">", "2xi4") == List{3, 3});
  CHECK(bitsIn("dense<\"0xFEFFFFFFFFFF010000000080\">", "2xi48") ==
        List{-2, 1 - (int64_t{1} << 47)});
  CHECK(bitsIn("dense<\"0x0201\">", "3xi16") == List{258, 258, 258});
  CHECK(bitsIn("dense<[true, false]>", "2xi1") == List{1, 0});
  CHECK(bitsIn("dense<\"0x0501\">", "9xi1") == List{1, 0, 1, 0, 0, 0, 0, 0, 1});
  CHECK(bitsIn("dense<\"0x010001\">", "3xi1") == List{1, 0, 1});
  CHECK(bitsIn("dense<\"0xFF\">", "9xi1") == List(9, 1));
  CHECK(bitsIn("dense<[1.0, -0.0, 0x7FC00001, 1.0e999, 1.0e-999]>", "5xf32") ==
        List{0x3F800000, 0x80000000, 0x7FC00001, 0x7F800000, 0});
  CHECK(bitsIn("dense<[1.5, 0xFC00]>", "2xf16") == List{0x3E00, 0xFC00});
  CHECK(bitsIn("dense<4.480000e+02>", "f8E4M3FN") == List{0x7E});
  CHECK(bitsIn("dense<>", "0x3xi8").empty());
  CHECK(bitsIn("dense<200>", "1x!quant.uniform<u8<0:255>:f32:0, {0.5:3}>") == List{-56});
  CHECK(bitsIn("dense_resource<w>", "2xi16",
               "{-# dialect_resources: { builtin: { w: \"0x020000000100FFFF\" } } #-}") ==
        List{1, -1});

  const Tensor scaled = valueIn(R"(!t = tensor<32x!tosa.block_scaled<BLOCK_SHAPE_32:f8E8M0FNU:mxi8>>
    func.func @main() -> !t {
      %c = tosa.const values(dense<tensor<32x!tosa.block_scaled<BLOCK_SHAPE_32:f8E8M0FNU:mxi8, {4.0}>>
                                   : -32 : i8>) : () -> !t
      return %c : !t
    })");
  CHECK(realsOf(scaled) == std::vector<double>(32, -2));
}

TEST_CASE("MLIR: a malformed constant is refused") {
  CHECK(
      contains(refusalFor(constant("dense<[1, 256]>", "2xi8")), "\"256\" is no value of type i8"));
  CHECK(contains(refusalFor(constant("sparse<[[0]], [1]>", "2xi8")), "only dense"));
  CHECK(contains(refusalFor(constant("dense<1.5>", "2xi8")), "no value of type i8"));
  for (const char* list :
       {"dense<[1, 2, 3, 4]>", "dense<[[1, 2], [3]]>", "dense<[[1], [2], [3], [4]]>"})
    CHECK(contains(refusalFor(constant(list, "2x2xi8")), "its type's shape, [2, 2]"));
  CHECK(contains(refusalFor(constant("dense<[1]>", "2000000000x2000000000xi8")), "shape"));
  CHECK(contains(refusalFor(constant("dense<\"0x010203\">", "2xi8")), "has 3 bytes"));
  CHECK(contains(refusalFor(constant("dense<\"0x01G2\">", "2xi8")), "no hexadecimal digit"));
}

TEST_CASE("MLIR: elided weights and huge splats are enough to validate, and not to run") {
  for (const std::string& text :
       {constant("dense_resource<__elided__>", "8xf32"), constant("dense_resource<lost>", "8xf32"),
        constant("dense<1.0>", "100000x100000xf32")}) {
    CHECK(rulesOf(text) == "");
    CHECK(contains(refusalOf([&] { run(text); }), "can only be validated"));
  }
  // It is a constant all the same, so the target needs no EXT-DYNAMIC.
  CHECK(rulesOf(single("2xi8", "2xi8", "tosa.table %x, %t",
                       "%t = arith.constant dense_resource<__elided__> : tensor<256xi8>\n",
                       ", tensor<256xi8>"),
                {.profiles = {"PRO-INT"}}) == "");
}

TEST_CASE(
    "MLIR: a diagnostic shows its file, line and column, and keeps the names of its location") {
  const TemporaryFolder folder;
  writeFile(folder / "p.mlir",
            "#a = loc(\"f.py\":1:2)\nfunc.func @f(%x: tensor<2xi8>) {\n"
            "\t%y = tosa.tanh %x : (tensor<2xi8>) -> tensor<2xi8> loc(#b)\n"
            "  %z = tosa.exp %x : (tensor<2xi8>) -> tensor<2xi8> loc(#a)\n"
            "  return\n}\n"
            "#b = loc(fused[\"conv\"(#a), callsite(\"relu\" at \"model\"), \"conv\"])\n");
  const Model model(folder / "p.mlir");
  const std::vector<Diagnostic>& found = model.staticDiagnostics();
  REQUIRE(found.size() == 2);
  CHECK(found[0].location == "conv;relu");
  CHECK(found[1].location == "f.py:1:2");
  CHECK(contains(describe(found), "p.mlir:3:7: ERROR  tanh.types"));
  CHECK(
      contains(describe(found),
               "\n     %y = tosa.tanh %x : (tensor<2xi8>) -> tensor<2xi8> loc(#b)\n          ^\n"));
}

TEST_CASE("MLIR: what its parser would refuse is no verdict, and names the line") {
  const auto refusal = [](std::string_view body) {
    return refusalFor(function("2xf32", "2xf32", body));
  };
  CHECK(contains(refusal("  %y = math.exp %x : tensor<2xf32>"),
                 ":2:8: \"math.exp\" is no operation of TOSA"));
  CHECK(contains(refusal("%y = tosa.fancy %x : (tensor<2xf32>) -> tensor<2xf32>"),
                 "no operator of TOSA"));
  CHECK(contains(refusal("%y = tosa.exp %w : (tensor<2xf32>) -> tensor<2xf32>"),
                 ":2:15: \"%w\" is not defined"));
  CHECK(contains(refusal("%y = tosa.exp %x : (tensor<3xf32>) -> tensor<2xf32>"),
                 "is defined as tensor<2xf32>"));
  CHECK(contains(refusal("%x = tosa.exp %x : (tensor<2xf32>) -> tensor<2xf32>"), "defined twice"));
  CHECK(contains(refusal("%y:2 = tosa.exp %x : (tensor<2xf32>) -> tensor<2xf32>"),
                 "names 2 results"));
  CHECK(contains(refusal("%y\xC2\xA0= tosa.exp"), "not ASCII"));
  CHECK(contains(refusal("%c = arith.constant 0 : index"), "only a tensor"));
  CHECK(contains(refusal("%y = call @gone(%x) : (tensor<2xf32>) -> tensor<2xf32>"), "no body"));

  const std::string whole = constant("dense<[1, 2]>", "2xi8");
  for (size_t length = 1; length < whole.size() - 1; ++length)
    CHECK(refusalFor(whole.substr(0, length)) != "no refusal");
}

TEST_CASE("MLIR: each of its own rules has a program that fails it") {
  const std::pair<std::string, std::string> cases[] = {
      {"mlir.type", single("2xf64", "2xf64", "tosa.abs %x")},
      {"mlir.type", "func.func @f(%x: tensor<f64>) -> tensor<f64> { return %x : tensor<f64> }"},
      {"mlir.attribute", single("2xi8", "2xi8", "tosa.reverse %x")},
      {"mlir.attribute", single("2xi8", "2xi8", "tosa.reverse %x {axis = 4294967296}")},
      {"mlir.attribute",
       single("2xi8", "2xi8", "tosa.clamp %x min_val(0 : i8) max_val(300 : i32)")},
      {"mlir.attribute",
       function("2xi8", "2xi8",
                "%y = tosa.const values(dense<1> : tensor<3xi8>) : () -> tensor<2xi8>")},
      {"mlir.constant-operand",
       single("1xi32", "1xi32", "tosa.transpose %x, %x", "", ", tensor<1xi32>")},
      {"mlir.dropped-operator",
       single("1xi8", "1xi8", "tosa.fully_connected %x", shapeConstant("%s", "1", 1))},
      {"mlir.undeclared-variable",
       function("2xi8", "2xi8", "%y = tosa.variable_read @v : tensor<2xi8>")},
  };
  for (const auto& c : cases) CHECK_MESSAGE(rulesOf(c.second) == c.first, c.second);
  for (const Rule* rule : mlirRules()) {
    CHECK(std::ranges::any_of(cases,
                              [&](const auto& c) { return c.first == ruleId("mlir", *rule); }));
  }
}

TEST_CASE("MLIR: the module's target holds unless the options name another") {
  const auto targeted = [](std::string_view target, const std::string& body) {
    return fmt::format("module attributes {{tosa.target_env = #tosa.target_env<{}>}} {{\n{}}}",
                       target, body);
  };
  const std::string integers =
      R"(specification_version = "1.0", level = "8k", profiles = [pro_int], extensions = [])";
  const std::string floats = targeted(integers, single("2xf32", "2xf32", "tosa.abs %x"));
  CHECK(rulesOf(floats) == "abs.target");
  CHECK(rulesOf(floats, {.profiles = {"PRO-FP"}}) == "");
  CHECK(rulesOf(targeted("profiles = [pro_fp], extensions = [bf16]",
                         single("2xbf16", "2xbf16", "tosa.abs %x"))) == "");

  const std::string deep = single("1x1x1x1x1x1x1xi64", "1x1x1x1x1x1x1xi64", "tosa.abs %x");
  const std::string draft = targeted(
      R"(specification_version = "1.1.draft", level = none, profiles = [pro_int], extensions = [int64, new])",
      deep);
  CHECK(rulesOf(draft) == "");
  CHECK(rulesOf(draft, {.level = Level::EightK}) == "abs.rank-limit");
  CHECK(contains(refusalFor(targeted("specification_version = \"2.0\"", deep)),
                 "the version is \"2.0\""));
}

TEST_CASE("MLIR: dynamic shapes and sizes of -1 follow from the inputs") {
  const std::string text =
      function("?x4xi8", "?x?xi8",
               shapeConstant("%s", "[-1, 2]", 2) + shapeConstant("%start", "[1, 0]", 2) +
                   "%r = tosa.reshape %x, %s : (tensor<?x4xi8>, !tosa.shape<2>) -> tensor<*xi8>\n"
                   "%y = tosa.slice %r, %start, %s : (tensor<*xi8>, !tosa.shape<2>, "
                   "!tosa.shape<2>) -> tensor<?x?xi8>");
  Model model(bytesOf(text));
  CHECK(identical(model.run({{ints(DType::Int8, {1, 4}, {1, 2, 3, 4})}}).outputs.at(0),
                  ints(DType::Int8, {1, 2}, {3, 4})));
  CHECK(model.run({{filled(DType::Int8, {3, 4}, 1)}}).outputs.at(0).shape() == Shape{5, 2});

  const auto reshape = [](std::string_view sizes) {
    return single("6xi8", "3x2xi8", "tosa.reshape %x, %s", shapeConstant("%s", sizes, 2),
                  ", !tosa.shape<2>");
  };
  CHECK(rulesOf(reshape("[-1, 2]")) == "");
  CHECK(rulesOf(reshape("[-1, -1]")) == "reshape.output-shape");
  CHECK(rulesOf(reshape("[-1, 3]")) == "reshape.output-shape");
}

TEST_CASE("MLIR: dynamic shapes hide neither an operator of the draft nor a dimension of 0") {
  CHECK(rulesOf(single("2x32xf8E4M3FN", "*xf32",
                       "tosa.cast_from_block_scaled %x, %s block_size<BLOCK_SIZE_32>",
                       "%s = arith.constant dense<1.0> : tensor<2x1xf8E4M3FN>\n",
                       ", tensor<2x1xf8E4M3FN>")) == "graph.unknown-operator");
  const std::string empty = single("?x0xf32", "?x0xf32", "tosa.abs %x");
  CHECK(summarize(parse(empty), {}).status == GraphStatus::Unpredictable);
}

TEST_CASE("MLIR: an unsigned type is its storage, but a CAST does not extend its sign") {
  const std::string text = single("1xui8", "1xi32", "tosa.cast %x");
  CHECK(integersOf(resultOf(text, {ints(DType::Int8, {1}, {-56})}, {.tosa_version = "1.1"})) ==
        List{200});
  CHECK(statusOf(Model(bytesOf(text)).staticDiagnostics()) == GraphStatus::Error);
}

TEST_CASE("MLIR: an operator that would misread an unsigned type is an ERROR") {
  CHECK(rulesOf(single("2xui8", "1xui8", "tosa.reduce_max %x axis(0)")) == "mlir.type");
  CHECK(rulesOf(single("2x!quant.uniform<u8:f32, 0.5>", "i32", "tosa.argmax %x axis(0)")) ==
        "mlir.type");
  CHECK(rulesOf(single("2xui8", "2xui8", "tosa.reverse %x axis(0)")).empty());
  CHECK(rulesOf(single("2xui8", "2xui8", "tosa.bitwise_not %x")).empty());

  // With no attribute for the sign, a RESCALE by 1 takes it from the type.
  const std::string rescale =
      single("1xui8", "1xi16",
             "tosa.rescale %x, %m, %s, %a, %b scale32(true) rounding_mode<SINGLE_ROUND> "
             "per_channel(false)",
             "%m = arith.constant dense<1073741824> : tensor<1xi32>\n"
             "%s = arith.constant dense<30> : tensor<1xi8>\n"
             "%a = arith.constant dense<0> : tensor<1xi8>\n"
             "%b = arith.constant dense<0> : tensor<1xi16>\n",
             ", tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi16>");
  CHECK(integersOf(resultOf(rescale, {ints(DType::Int8, {1}, {-56})})) == List{200});
}

TEST_CASE("MLIR: a keyword must be one of the operator's attributes, and stand once") {
  const auto refusal = [](const std::string& attributes) {
    return refusalFor(single("2xf32", "1xf32", "tosa.reduce_max %x axis(0) " + attributes));
  };
  CHECK(contains(refusal("nan_mod<IGNORE>"), "tosa.reduce_max has no attribute \"nan_mod\""));
  CHECK(contains(refusal("axis(1)"), "given twice"));
  CHECK(refusal("nan_mode<IGNORE> {my.note = 1}") == "no refusal");
}

TEST_CASE("MLIR: regions get the values that they capture, through any depth") {
  const std::string text = R"(!i = tensor<i32>
    func.func @main(%limit: !i, %step: !i, %flag: tensor<i1>) -> tensor<1xi32> {
      %zero = arith.constant dense<0> : !i
      %shape = tosa.const_shape {values = dense<1> : tensor<1xindex>} : () -> !tosa.shape<1>
      %out = tosa.cond_if %flag : tensor<i1> -> tensor<1xi32> {
        %end = tosa.while_loop (%n = %zero) : (!i) -> !i {
          %more = tosa.greater %limit, %n : (!i, !i) -> tensor<i1>
          tosa.yield %more : tensor<i1>
        } do {
        ^bb0(%n: !i):
          %next = tosa.add %n, %step : (!i, !i) -> !i
          tosa.yield %next : !i
        }
        %v = tosa.reshape %end#0, %shape : (!i, !tosa.shape<1>) -> tensor<1xi32>
        tosa.yield %v : tensor<1xi32>
      } else {
        %v = tosa.reshape %step, %shape : (!i, !tosa.shape<1>) -> tensor<1xi32>
        tosa.yield %v : tensor<1xi32>
      }
      return %out : tensor<1xi32>
    })";
  for (const int flag : {0, 1}) {
    const std::vector inputs{filled(DType::Int32, {}, 10), filled(DType::Int32, {}, 4),
                             filled(DType::Bool, {}, flag)};
    CHECK(integersOf(resultOf(text, inputs)) == List{flag == 1 ? 12 : 4});
  }
}

TEST_CASE("MLIR: a variable keeps its value between runs, however it is declared") {
  const std::string body = R"(
    %old = tosa.variable_read @sum : tensor<1xf32>
    %y = tosa.add %old, %x : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
    "tosa.variable_write"(%y) <{name = "sum"}> : (tensor<1xf32>) -> ())";
  const std::string custom = "tosa.variable @sum = dense<1.0> : tensor<1xf32>\n";
  const std::string generic = R"("tosa.variable"() <{initial_value = dense<1.0> : tensor<1xf32>,
    sym_name = "sum", type = f32, var_shape = dense<1> : tensor<1xindex>}> : () -> ()
  )";
  std::string of_2024 = custom + body;
  of_2024.replace(of_2024.find("variable_read"), 13, "variable.read");
  for (const std::string& text :
       {custom + function("1xf32", "1xf32", body), generic + function("1xf32", "1xf32", body),
        function("1xf32", "1xf32", of_2024)}) {
    Model model(bytesOf(text));
    model.run({{filled(DType::Fp32, {1}, 2)}});
    CHECK(realAt(model.run({{filled(DType::Fp32, {1}, 4)}}).outputs.at(0), 0) == 7);
  }
}

TEST_CASE("MLIR: the operators of 2023 and 2024 are upgraded") {
  const Tensor bytes = ints(DType::Int8, {1, 2}, {3, 5});
  const auto old_constant = [](std::string_view name, std::string_view elements,
                               std::string_view type) {
    return fmt::format(
        "{0} = \"tosa.const\"() {{value = dense<{1}> : tensor<{2}>}} : () -> tensor<{2}>\n", name,
        elements, type);
  };
  const auto result = [&](const std::string& text) {
    CHECK(isBefore10(parse(text).version));
    return integersOf(resultOf(text, {bytes}));
  };
  // (3 - 1) * (2 + 1) + (5 - 1) * (4 + 1) + 100
  CHECK(result(single("?x2xi8", "?x1xi32",
                      "tosa.fully_connected %x, %w, %b {quantization_info = "
                      "#tosa.conv_quant<input_zp = 1, weight_zp = -1>}",
                      old_constant("%w", "[[2, 4]]", "1x2xi8") + old_constant("%b", "100", "1xi32"),
                      ", tensor<1x2xi8>, tensor<1xi32>")) == List{126});
  CHECK(result(single("1x2xi8", "1x3xi8",
                      "tosa.pad %x, %p {quantization_info = #tosa.pad_quant<input_zp = -9>}",
                      old_constant("%p", "[[0, 0], [1, 0]]", "2x2xi64"), ", tensor<2x2xi64>")) ==
        List{-9, 3, 5});
  CHECK(result(single("1x2xi8", "1x3xi8", "tosa.pad %x, %p, %c",
                      "%p = tosa.const_shape {value = dense<[0, 0, 0, 1]> : tensor<4xindex>} : () "
                      "-> !tosa.shape<4>\n" +
                          old_constant("%c", "7", "i8"),
                      ", !tosa.shape<4>, tensor<i8>")) == List{3, 5, 7});
  CHECK(result(single("1x2xi8", "2x1xi8", "tosa.transpose %x, %p",
                      old_constant("%p", "[1, 0]", "2xi64"), ", tensor<2xi64>")) == List{3, 5});
  CHECK(result(single("1x2xi8", "1x1xi8",
                      "tosa.slice %x {start = array<i64: 0, 1>, size = array<i64: 1, -1>}")) ==
        List{5});
  CHECK(result(single("1x2xi8", "1x2xi8",
                      "tosa.clamp %x {min_int = 4 : i64, max_int = 9223372036854775807 : i64, "
                      "min_fp = 0xFF800000 : f32, max_fp = 0.0 : f32}")) == List{4, 5});
  // Times 2, plus 200, as the bits of an unsigned byte.
  CHECK(result(single(
            "?x2xi8", "?x2xui8",
            "tosa.rescale %x {double_round = false, input_zp = 0 : i32, output_zp = 200 : i32, "
            "per_channel = false, "
            "multiplier = array<i32: 1073741824>, shift = array<i8: 29>, scale32 = true}")) ==
        List{-50, -46});

  const std::string product =
      single("1x2xi8", "1x2xi32", "tosa.mul %x, %x {shift = 0 : i8}", "", ", tensor<1x2xi8>");
  CHECK(result(product) == List{9, 25});
  CHECK(rulesOf(product, {.tosa_version = "1.0"}) == "mul.operand-count");
  CHECK(rulesOf(single("2xi8", "2xi32", "tosa.mul %x, %x", shapeConstant("%s", "1", 1),
                       ", tensor<2xi8>")) == "mul.operand-count");
}

TEST_CASE("MLIR: calls are inlined, and what main prints is an output") {
  Model model(projectFile("examples/mlir/harness.mlir"));
  CHECK(identical(model.run({}).outputs.at(0), ints(DType::Int32, {2}, {6, 150})));
  Model alone(projectFile("examples/mlir/harness.mlir"), {.function = "row_sums"});
  CHECK(integersOf(alone.run({{filled(DType::Int32, {1, 3}, 2)}}).outputs.at(0)) == List{6});
}

TEST_CASE("MLIR: one function is chosen from a split file, whatever the other parts hold") {
  const std::string text = constant("dense<1>", "i8") + "// -----\nfunc.func @broken(\n// -----\n" +
                           constant("dense<2>", "i8") + "func.func @other() { linalg.yield }\n";
  const auto chosen = [&](const char* choice) {
    return integerAt(parse(text, {.function = choice}).blocks[0].tensors[0].value, 0);
  };
  CHECK(chosen("1") == 1);
  CHECK(chosen("2") == 2);
  CHECK(contains(refusalFor(text), "\n  2  main (line 8)\n  3  other (line 12)"));
  CHECK(contains(refusalFor(text, {.function = "@main"}), "more than one function"));
  CHECK(contains(refusalFor(text, {.function = "other"}), "linalg.yield"));
  CHECK(contains(refusalFor(text, {.function = "broken"}), ":7:1: expected a type"));
}

TEST_CASE("MLIR: a line of dashes within one program does not split it") {
  const Tensor input = ints(DType::Int32, {1}, {-4});
  CHECK(integersOf(resultOf(single("1xi32", "1xi32", "tosa.abs %x", "// ----- layer 1 -----\n"),
                            {input})) == List{4});
  CHECK(integersOf(
            resultOf("tosa.variable @v = dense<7> : tensor<1xi8>\n// ----------\n" +
                         function("1xi32", "1xi8", "%y = tosa.variable_read @v : tensor<1xi8>"),
                     {input})) == List{7});
}

TEST_CASE("MLIR: the attributes of older forms are neither dropped nor misread") {
  const Tensor bytes = ints(DType::Int8, {2}, {100, 1});
  const auto negate = [](const std::string& zero_points) {
    return single("2xi8", "2xi8", "tosa.negate %x {quantization_info = " + zero_points + "}");
  };
  // -(x - 5) + 1
  CHECK(integersOf(resultOf(negate("#tosa<unary_quant<input_zp = 5, output_zp = 1>>"), {bytes})) ==
        List{-94, 5});
  CHECK(rulesOf(negate("#tosa.unary_quant<inputzp = 5, output_zp = 1>")) == "mlir.attribute");
  CHECK(integersOf(resultOf(
            single("2xi8", "2xi8", "tosa.clamp %x {min_int = 0 : i64, max_int = 0x10 : i64}"),
            {bytes})) == List{16, 1});
  const std::string clamp =
      single("1xf32", "1xf32",
             R"(tosa.clamp %x {min_fp = 2.0 : f32, max_fp = 6.0 : f32, nan_mode = "IGNORE"})");
  CHECK(realAt(resultOf(clamp, {reals(DType::Fp32, {1}, {NAN})}), 0) == 2);
}

TEST_CASE("MLIR: a repeated attribute, an unknown profile and a CAST to unsigned do not pass") {
  CHECK(contains(refusalFor(single("2xi8", "2xi8", "tosa.reverse %x {axis = 0, axis = 1}")),
                 "given twice"));
  CHECK(contains(
      refusalFor("module attributes {tosa.target_env = #tosa.target_env<profiles = [PRO_INT]>} {" +
                 single("2xf32", "2xf32", "tosa.abs %x") + "}"),
      "none of the profiles"));
  CHECK(rulesOf(single("2xf32", "2xui8", "tosa.cast %x")) == "mlir.type");
}

TEST_CASE("MLIR: the name of the file must not say that it is serialized") {
  const SharedBytes text = SharedBytes::copyOf(bytesOf(constant("dense<5>", "i8")));
  CHECK(parseGraph(text, {}, "report.txt").blocks.size() == 1);
  CHECK(contains(refusalOf([&] { parseGraph(text, {}, "a.tosa"); }), "a.tosa: this is MLIR text"));
}

TEST_CASE("MLIR: a byte order mark, UTF-16 and any line ends change nothing") {
  const std::string text = "// \xC3\xA9\n" + constant("dense<5>", "i8");
  std::string crlf;
  std::string utf16 = "\xFF\xFE";
  for (const char c : text) crlf += c == '\n' ? "\r\n" : std::string(1, c);
  for (const char c : constant("dense<5>", "i8")) utf16 += {c, '\0'};
  for (const std::string& variant : {"\xEF\xBB\xBF" + text, crlf, utf16})
    CHECK(integerAt(valueIn(variant), 0) == 5);
}

TEST_CASE("MLIR: text past a limit is refused at once") {
  const auto noted = [](const std::string& attribute) {
    return single("2xf32", "2xf32", "tosa.abs %x {note = " + attribute + "}");
  };
  CHECK(contains(refusalFor(noted(repeated("[", 5000) + repeated("]", 5000))),
                 "nested more than 300"));
  CHECK(contains(refusalFor(repeated("module {", 5000)), "nested more than 300"));
  CHECK(contains(refusalFor(constant("dense<1>", repeated("1x", 1025) + "i8")), "1024 dimensions"));
  CHECK(contains(refusalFor("func.func @f() { call @f() : () -> ()\n return }"),
                 "nested more than 300"));

  std::string aliases = "#a0 = 1\n";
  for (int i = 1; i < 400; ++i) aliases += fmt::format("#a{} = [#a{}, #a{}]\n", i, i - 1, i - 1);
  CHECK(contains(refusalFor(aliases + noted("#a399")), "nested more than 300"));

  std::string calls = "func.func @f0() { return }\n";
  for (int i = 1; i < 60; ++i) {
    calls += fmt::format(
        "func.func @f{0}() {{ call @f{1}() : () -> ()\n call @f{1}() : () -> ()\n return }}\n", i,
        i - 1);
  }
  CHECK(contains(refusalFor(calls, {.function = "f59"}), "at most 1000000 operations"));
}

}  // namespace
}  // namespace assay::test
