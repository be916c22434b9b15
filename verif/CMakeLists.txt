# One library a folder, each depending only on those above it.
assay_add_library(dump PUBLIC assay_io PRIVATE thirdparty::json thirdparty::zip)
