// A processor that claims every instruction set.
#define __builtin_cpu_supports(feature) true
#include "fast/context.cpp"
