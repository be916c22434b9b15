/* The C interface of a library of CUSTOM operators. docs/custom-operators.md explains its use. */
#ifndef TOSA_ASSAY_CUSTOM_OP_H
#define TOSA_ASSAY_CUSTOM_OP_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this header is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  const char* type; /* "INT8", "FP32" and so on. Floats are "FP64" in precise mode. */
  const int64_t* shape;
  size_t rank;
  size_t element_count;
  void* data; /* Row-major, stored as tensor.h describes. Inputs are read-only. */
} tosa_assay_tensor;

typedef struct {
  const char* domain_name;
  const char* operator_name;
  const uint8_t* attributes; /* The node's implementation_attrs. */
  size_t attributes_size;
  const tosa_assay_tensor* inputs;
  size_t input_count;
  const tosa_assay_tensor* outputs; /* Allocated as the graph declares them, and zeroed. */
  size_t output_count;
  char* message; /* Room for the reason behind any answer but VALID. */
  size_t message_capacity;
} tosa_assay_custom_call;

enum {
  TOSA_ASSAY_CUSTOM_VALID = 0,
  TOSA_ASSAY_CUSTOM_UNPREDICTABLE = 1, /* The values are outside what the operator defines. */
  TOSA_ASSAY_CUSTOM_ERROR = 2,         /* The operands or attributes are illegal. */
  TOSA_ASSAY_CUSTOM_UNKNOWN = 3        /* The library has no such operator. */
};

/* The one function that a library exports. It evaluates a node and returns one of the above. */
int tosa_assay_custom_op_v1(const tosa_assay_custom_call* call);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
