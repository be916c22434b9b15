cmake_minimum_required(VERSION 3.22)
project(tosa_assay VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

option(ASSAY_BUILD_TESTS "Build the unit tests" ON)
option(ASSAY_WERROR "Treat compiler warnings as errors" $ENV{CI})
set(ASSAY_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

add_subdirectory(thirdparty)
include(cmake/targets.cmake)
if(ASSAY_BUILD_TESTS)
  enable_testing()
endif()

add_library(example_custom_op MODULE examples/custom_op/saturating_add.c)
target_include_directories(example_custom_op PRIVATE reference_model/include)

add_subdirectory(reference_model)
add_subdirectory(verif)
