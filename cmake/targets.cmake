# Compiler settings and the functions that every folder's CMakeLists.txt is written with.

find_program(ASSAY_CCACHE ccache)
if(ASSAY_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Without this setting, ccache passes over every file that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${ASSAY_CCACHE})
endif()

# The same objects go into the programs, the co-simulation library and the Python module.
add_compile_options(-fPIC)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# A fused multiply-add rounds once where the specification rounds twice, and only some hosts have it.
add_compile_options(-ffp-contract=off -fno-math-errno)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(ASSAY_WERROR)
  add_compile_options(-Werror)
endif()
if(ASSAY_SANITIZE)
  add_compile_options(-fsanitize=${ASSAY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ASSAY_SANITIZE})
endif()

# Reading the standard library is a third of the build, so it is precompiled: once with the build's
# optimisation and once without. Only GCC reads the headers anew when a file's flags differ.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options(-Wno-error=invalid-pch)
  file(CONFIGURE OUTPUT generated/empty.cpp CONTENT "")
  foreach(holder assay_headers assay_headers_unoptimised)
    add_library(${holder} OBJECT ${PROJECT_BINARY_DIR}/generated/empty.cpp)
    target_link_libraries(${holder} PRIVATE thirdparty::fmt)
    target_precompile_headers(${holder} PRIVATE <algorithm> <array> <cmath> <cstring> <filesystem>
      <functional> <map> <memory> <optional> <set> <span> <string> <unordered_map> <vector>
      <fmt/format.h>)
  endforeach()
  target_compile_options(assay_headers_unoptimised PRIVATE -O0)
endif()

# Every target of C++ files calls this. UNOPTIMISED is for code that takes longer to optimise than
# to run, as tests do.
function(assay_compile_settings target)
  set(holder assay_headers)
  if(UNOPTIMISED IN_LIST ARGN)
    target_compile_options(${target} PRIVATE -O0)
    set(holder assay_headers_unoptimised)
  endif()
  if(TARGET ${holder})
    target_precompile_headers(${target} REUSE_FROM ${holder})
  endif()
endfunction()

# Makes the static library assay_<folder> from the .cpp files of a folder, less its main.cpp.
function(assay_add_library folder)
  cmake_parse_arguments(ARG "" "NAME" "PUBLIC;PRIVATE" ${ARGN})
  if(NOT ARG_NAME)
    set(ARG_NAME assay_${folder})
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${ARG_NAME} STATIC ${sources})
  assay_compile_settings(${ARG_NAME} ${ARG_UNPARSED_ARGUMENTS})
  target_include_directories(${ARG_NAME} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${ARG_NAME} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# Makes a doctest program from tests/*_test.cpp, linked with the given libraries.
function(assay_add_tests name)
  file(GLOB sources CONFIGURE_DEPENDS tests/*_test.cpp)
  add_executable(${name} ${sources})
  assay_compile_settings(${name} UNOPTIMISED)
  target_link_libraries(${name} PRIVATE assay_test_support ${ARGN})
  # With each case's time in the output, a test that hangs can be told from the log.
  add_test(NAME ${name} COMMAND ${name} --duration)
  if(NOT ASSAY_SANITIZE)
    set_tests_properties(${name} PROPERTIES TIMEOUT 900)
  endif()
endfunction()

# Makes the libFuzzer program <name>_fuzzer of each tests/fuzz/<name>_fuzzer.cpp, linked with the
# given libraries. Builds without libFuzzer only compile them, so that they keep up with the code.
function(assay_add_fuzzers)
  file(GLOB sources CONFIGURE_DEPENDS tests/fuzz/*_fuzzer.cpp)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    if(ASSAY_SANITIZE MATCHES fuzzer)
      add_executable(${name} ${source})
      target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    else()
      add_library(${name} OBJECT ${source})
      assay_compile_settings(${name} UNOPTIMISED)
    endif()
    target_link_libraries(${name} PRIVATE ${ARGN})
  endforeach()
endfunction()

# Loading the shared C++ library takes longer than a small graph's whole run, so a program that is
# started for each test has its own copy. That needs a static fmt, or one that we can compile.
function(assay_link_for_quick_start program)
  include(CheckLinkerFlag)
  check_linker_flag(CXX -static-libstdc++ ASSAY_HAS_STATIC_RUNTIME)
  if(ASSAY_SANITIZE OR NOT ASSAY_HAS_STATIC_RUNTIME OR ASSAY_SHARED_FMT VERSION_GREATER_EQUAL 10)
    return()
  endif()
  if(ASSAY_SHARED_FMT)
    target_sources(${program} PRIVATE ${PROJECT_SOURCE_DIR}/reference_model/cli/static/fmt.cpp)
  endif()
  # libgcc stays shared, since an exception from a CUSTOM library must meet only one unwinder.
  target_link_options(${program} PRIVATE -static-libstdc++ LINKER:--as-needed,--gc-sections,-z,now)
endfunction()

# Compiles a text file into a target: `#include "embedded/<file name>.inc"` is its string literal.
function(assay_embed_text target path)
  get_filename_component(name ${path} NAME)
  file(READ ${path} text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/embedded/${name}.inc
       CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()
