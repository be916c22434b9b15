# One library a folder, each depending only on those above it.
assay_add_library(dump PUBLIC assay_runtime PRIVATE thirdparty::json thirdparty::zip)
assay_add_library(judge PUBLIC assay_io PRIVATE thirdparty::json thirdparty::sleef)
assay_add_library(diff PUBLIC assay_judge assay_runtime)
assay_add_library(analysis PUBLIC assay_diff assay_dump PRIVATE thirdparty::json)
assay_add_library(report PUBLIC assay_analysis PRIVATE thirdparty::json)
file(GLOB page_files CONFIGURE_DEPENDS report/html/*)
foreach(file ${page_files})
  assay_embed_text(assay_report ${file})
endforeach()

assay_add_library(cli NAME assay_verif_cli PUBLIC assay_model_cli assay_report PRIVATE thirdparty::cli11)
add_executable(tosa_assay cli/main.cpp)
target_link_libraries(tosa_assay PRIVATE assay_verif_cli)

if(ASSAY_BUILD_TESTS)
  assay_add_tests(verif_tests assay_verif_cli)
endif()
