# A project that uses an installed tosa-assay: see docs/library.md.
cmake_minimum_required(VERSION 3.22)
project(run_raw LANGUAGES CXX)

find_package(tosa_assay 0.1 REQUIRED)
add_executable(run_raw run_raw.cpp)
target_link_libraries(run_raw PRIVATE tosa_assay::model)
