cmake_minimum_required(VERSION 3.22)
project(tosa_assay VERSION 0.2.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Installed files still find libraries that lie outside the system's folders, as conda's do.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

option(ASSAY_BUILD_TESTS "Build the unit tests" ON)
option(ASSAY_WERROR "Treat compiler warnings as errors" $ENV{CI})
set(ASSAY_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")
set(ASSAY_PYTHON "" CACHE FILEPATH "A Python that has nanobind, to build the Python package for")

add_subdirectory(thirdparty)
include(cmake/targets.cmake)
if(ASSAY_BUILD_TESTS)
  enable_testing()
endif()

add_library(example_custom_op MODULE examples/custom_op/saturating_add.c)
target_include_directories(example_custom_op PRIVATE reference_model/include)

add_subdirectory(reference_model)
add_subdirectory(verif)

set(layers_checked ${PROJECT_BINARY_DIR}/generated/layers_checked)
add_custom_command(
  OUTPUT ${layers_checked}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DSTAMP=${layers_checked}
          -P ${PROJECT_SOURCE_DIR}/cmake/check_layers.cmake
  COMMAND ${CMAKE_COMMAND} -E touch ${layers_checked}
  DEPENDS cmake/check_layers.cmake
  DEPFILE ${layers_checked}.d
  COMMENT "Checking that no folder includes a later one")
add_custom_target(check_layers ALL DEPENDS ${layers_checked})
add_dependencies(tosa_reference_model check_layers)
add_dependencies(tosa_assay check_layers)

include(cmake/install.cmake)
if(SKBUILD OR EXISTS "${ASSAY_PYTHON}")
  add_subdirectory(python)
elseif(ASSAY_PYTHON)
  message(WARNING "${ASSAY_PYTHON} does not exist, so the Python package is not built")
endif()
if(SKBUILD)
  include(cmake/wheel_licences.cmake)
endif()
