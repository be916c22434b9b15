# Compiler settings and the functions that every folder's CMakeLists.txt is written with.

find_program(ASSAY_CCACHE ccache)
if(ASSAY_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${ASSAY_CCACHE})
endif()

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

# Makes the static library assay_<folder> from the .cpp files of a folder, less its main.cpp.
function(assay_add_library folder)
  cmake_parse_arguments(ARG "" "NAME" "PUBLIC;PRIVATE" ${ARGN})
  if(NOT ARG_NAME)
    set(ARG_NAME assay_${folder})
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${ARG_NAME} STATIC ${sources})
  target_include_directories(${ARG_NAME} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${ARG_NAME} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# Makes a doctest program from tests/*_test.cpp, linked with the given libraries.
function(assay_add_tests name)
  file(GLOB sources CONFIGURE_DEPENDS tests/*_test.cpp)
  add_executable(${name} ${sources})
  # Tests take longer to optimise than to run.
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE assay_test_support ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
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
      target_compile_options(${name} PRIVATE -O0)
    endif()
    target_link_libraries(${name} PRIVATE ${ARGN})
  endforeach()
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
