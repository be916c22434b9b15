# What `cmake --install` gives: both programs, the libraries with their headers, and the files
# behind find_package(tosa_assay).

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# A shared library, so that its users need none of our dependencies to build. It exports only what
# the public headers declare.
add_library(tosa_assay_model SHARED $<TARGET_OBJECTS:assay_core> $<TARGET_OBJECTS:assay_runtime>)
target_link_libraries(tosa_assay_model PRIVATE assay_runtime)
target_link_options(tosa_assay_model PRIVATE LINKER:--exclude-libs,ALL)
target_compile_features(tosa_assay_model INTERFACE cxx_std_20)
# Structures such as Options grow, so programs are compiled again for each minor release.
set_target_properties(tosa_assay_model PROPERTIES
  EXPORT_NAME model
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set_property(TARGET tosa_assay_cosim PROPERTY EXPORT_NAME cosim)

install(TARGETS tosa_assay tosa_reference_model tosa_assay_model tosa_assay_cosim
        EXPORT tosa_assay_targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY reference_model/include/ TYPE INCLUDE)
install(FILES verif/cosim/tosa_assay_pkg.sv DESTINATION ${CMAKE_INSTALL_DATADIR}/tosa_assay)
install(DIRECTORY schema DESTINATION ${CMAKE_INSTALL_DATADIR}/tosa_assay)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tosa_assay)
install(EXPORT tosa_assay_targets NAMESPACE tosa_assay:: FILE tosa_assay-config.cmake
        DESTINATION ${config_folder})
write_basic_package_version_file(tosa_assay-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tosa_assay-config-version.cmake DESTINATION ${config_folder})
