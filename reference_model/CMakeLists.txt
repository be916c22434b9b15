assay_add_library(core PUBLIC thirdparty::fmt PRIVATE thirdparty::eigen thirdparty::sleef thirdparty::threads)
target_include_directories(assay_core PUBLIC include)
target_compile_definitions(assay_core PRIVATE ASSAY_VERSION="${PROJECT_VERSION}")
if(ASSAY_SANITIZE MATCHES address)
  set_property(SOURCE core/arena.cpp PROPERTY COMPILE_DEFINITIONS ASSAY_ADDRESS_SANITIZER)
endif()

assay_add_library(graph PUBLIC assay_core)

assay_add_library(io PUBLIC assay_graph PRIVATE thirdparty::flatbuffers thirdparty::json)
set(schema ${PROJECT_SOURCE_DIR}/schema/tosa.fbs)
set(schema_header ${PROJECT_BINARY_DIR}/generated/tosa_generated.h)
add_custom_command(
  OUTPUT ${schema_header}
  COMMAND ${ASSAY_FLATC} --cpp --scoped-enums --reflect-names --no-warnings -o ${PROJECT_BINARY_DIR}/generated ${schema}
  DEPENDS ${schema})
target_sources(assay_io PRIVATE ${schema_header})
assay_embed_text(assay_io ${schema})

assay_add_library(ops PUBLIC assay_graph PRIVATE thirdparty::eigen ${CMAKE_DL_LIBS})

assay_add_library(legacy PUBLIC assay_io assay_ops PRIVATE thirdparty::flatbuffers)
assay_embed_text(assay_legacy ${PROJECT_SOURCE_DIR}/schema/tosa-0.23.fbs)
assay_embed_text(assay_legacy ${PROJECT_SOURCE_DIR}/schema/tosa-0.80.fbs)

assay_add_library(mlir PUBLIC assay_legacy)

assay_add_library(fast PUBLIC assay_ops PRIVATE thirdparty::eigen thirdparty::sleef thirdparty::threads)
if(ASSAY_SANITIZE)
  # Without inlining, the files of each instruction set would share functions with the rest.
  target_compile_options(assay_fast PRIVATE -O1)
  set_property(TARGET assay_fast PROPERTY DISABLE_PRECOMPILE_HEADERS ON)
endif()
# Only these files may use more than the base instruction set: see fast/simd/vector.h.
set_property(SOURCE fast/avx2.cpp fast/avx512.cpp fast/neon.cpp PROPERTY SKIP_PRECOMPILE_HEADERS ON)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_property(SOURCE fast/avx2.cpp PROPERTY COMPILE_OPTIONS -mavx2 -mf16c)
  set_property(SOURCE fast/avx512.cpp PROPERTY COMPILE_OPTIONS
               -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set_property(SOURCE fast/neon.cpp PROPERTY COMPILE_OPTIONS -march=armv8.2-a+dotprod)
endif()

assay_add_library(runtime PUBLIC assay_mlir assay_fast)
assay_add_library(testcase PUBLIC assay_runtime PRIVATE thirdparty::json)
assay_add_library(tools PUBLIC assay_testcase PRIVATE thirdparty::json)

assay_add_library(samples UNOPTIMISED PUBLIC assay_runtime)
# Its tables take far longer to optimise than to run.

assay_add_library(cli NAME assay_model_cli PUBLIC assay_tools PRIVATE thirdparty::cli11)
add_executable(tosa_reference_model cli/main.cpp)
target_link_libraries(tosa_reference_model PRIVATE assay_model_cli)
assay_link_for_quick_start(tosa_reference_model)

if(ASSAY_BUILD_TESTS)
  assay_add_library(tests/support UNOPTIMISED NAME assay_test_support PUBLIC assay_tools thirdparty::doctest)
  add_dependencies(assay_test_support example_custom_op)
  target_compile_definitions(assay_test_support PRIVATE
    ASSAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}" ASSAY_EXAMPLE_CUSTOM_OP="$<TARGET_FILE:example_custom_op>")
  assay_add_library(tests/cases UNOPTIMISED NAME assay_test_cases PUBLIC assay_samples assay_test_support)
  assay_add_tests(model_tests assay_model_cli assay_test_cases)
  add_library(throwing_custom_op MODULE tests/plugins/throwing.cpp)
  add_test(NAME exception_from_custom_op
           COMMAND tosa_reference_model ${PROJECT_SOURCE_DIR}/examples/custom_op/graph.json --random_inputs
                   --output_tensors=0 --custom_op_lib_path=$<TARGET_FILE:throwing_custom_op>)
  set_tests_properties(exception_from_custom_op PROPERTIES PASS_REGULAR_EXPRESSION "the library gave up")
  add_test(NAME kernels_share_no_code
           COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=$<TARGET_OBJECTS:assay_fast>"
                   -P ${PROJECT_SOURCE_DIR}/cmake/check_no_shared_code.cmake)

  assay_add_fuzzers(assay_tools)

  # For the part `operators` of scripts/benchmark.
  add_executable(operator_graph tests/benchmark/operator_graph.cpp)
  assay_compile_settings(operator_graph)
  target_link_libraries(operator_graph PRIVATE assay_samples)

  file(GLOB doc_sources CONFIGURE_DEPENDS tests/docs/*.cpp)
  add_executable(generate_docs ${doc_sources})
  assay_compile_settings(generate_docs UNOPTIMISED)
  target_link_libraries(generate_docs PRIVATE assay_runtime)
  add_custom_target(docs COMMAND generate_docs ${PROJECT_SOURCE_DIR}/docs)
  add_test(NAME generated_docs COMMAND generate_docs ${PROJECT_SOURCE_DIR}/docs --check)
endif()
