# Puts into a wheel the licences of nanobind and of the libraries that were fetched for it.
# scripts/checks/package adds those of libraries that came from Debian.

function(assay_install_licences name)
  file(GLOB files LIST_DIRECTORIES false ${ARGN})
  if(NOT files)
    message(WARNING "The licence of ${name} was not found, so the wheel lacks it")
  endif()
  install(FILES ${files} DESTINATION ${SKBUILD_METADATA_DIR}/licenses/${name} COMPONENT python)
endfunction()

get_property(targets DIRECTORY ${PROJECT_SOURCE_DIR}/thirdparty PROPERTY BUILDSYSTEM_TARGETS)
foreach(target ${targets})
  string(REPLACE thirdparty_ "" name ${target})
  FetchContent_GetProperties(${name} SOURCE_DIR source POPULATED is_fetched)
  if(is_fetched)
    assay_install_licences(${name} ${source}/LICENSE* ${source}/COPYING*)
  endif()
endforeach()

# nanobind holds a hash map whose licence stands only at the top of its headers.
get_directory_property(nanobind DIRECTORY ${PROJECT_SOURCE_DIR}/python DEFINITION nanobind_DIR)
cmake_path(GET nanobind PARENT_PATH nanobind)
assay_install_licences(nanobind ${nanobind}-*.dist-info/licenses/LICENSE)
assay_install_licences(robin_map ${nanobind}/ext/robin_map/include/tsl/robin_map.h)
