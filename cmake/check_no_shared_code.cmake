# Fails if an object that was compiled for a wider instruction set defines a function that other
# objects may define too: the linker could pick that copy for every processor.
# Usage: cmake -DNM=nm -DOBJECTS=LIST -P check_no_shared_code.cmake

list(FILTER OBJECTS INCLUDE REGEX "/(avx2|avx512|neon)\\.cpp\\.o$")
if(NOT OBJECTS)
  message(FATAL_ERROR "None of the objects holds an instruction set's kernels")
endif()
execute_process(COMMAND ${NM} --demangle --defined-only --extern-only ${OBJECTS}
                OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " [TW] [^\n]*" functions "${symbols}")
list(FILTER functions EXCLUDE REGEX "__clang_call_terminate")
if(functions)
  message(FATAL_ERROR "These need internal linkage: ${functions}")
endif()
