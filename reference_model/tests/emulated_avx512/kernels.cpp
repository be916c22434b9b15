// Compiled for AVX2, with this folder's immintrin.h.
#include "fast/avx512.cpp"
