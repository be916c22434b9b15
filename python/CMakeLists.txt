# The Python package. In a wheel it is installed; in any other build it can be imported from
# build/python, where links lead to its sources and to the programs.

if(NOT SKBUILD)
  set(Python_EXECUTABLE ${ASSAY_PYTHON})
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_DIR
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS NB_DOMAIN tosa_assay ${sources})
target_compile_options(nanobind-static PRIVATE -w)
target_include_directories(_core PRIVATE .)
target_link_libraries(_core PRIVATE assay_report thirdparty::json)
# Arm's module has other versions of FlatBuffers and Eigen, and may be in the same process.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)

if(SKBUILD)
  install(TARGETS _core DESTINATION tosa_assay COMPONENT python)
  install(TARGETS tosa_assay tosa_reference_model DESTINATION tosa_assay/bin COMPONENT python)
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/tosa_assay)
set_property(TARGET _core PROPERTY LIBRARY_OUTPUT_DIRECTORY ${package})
add_custom_target(python_package DEPENDS _core tosa_assay tosa_reference_model)
file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
file(GLOB modules CONFIGURE_DEPENDS tosa_assay/*.py tosa_assay/*.pyi tosa_assay/py.typed)
foreach(module ${modules})
  get_filename_component(name ${module} NAME)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()
