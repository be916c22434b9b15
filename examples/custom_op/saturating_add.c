/* A library with one CUSTOM operator: "SaturatingAdd" of domain "example" adds two INT8 tensors of
 * one shape, and clips the sums. With the attribute "strict", a sum that needs clipping has no
 * defined result. */
#include <stdio.h>
#include <string.h>

#include "tosa_assay/custom_op.h"

static int isInt8Like(const tosa_assay_tensor* tensor, const tosa_assay_tensor* other) {
  return strcmp(tensor->type, "INT8") == 0 && tensor->rank == other->rank &&
         (tensor->rank == 0 ||
          memcmp(tensor->shape, other->shape, tensor->rank * sizeof *tensor->shape) == 0);
}

static int saturatingAdd(const tosa_assay_custom_call* call) {
  const tosa_assay_tensor* output = call->outputs;
  if (call->input_count != 2 || call->output_count != 1 || !isInt8Like(output, output) ||
      !isInt8Like(&call->inputs[0], output) || !isInt8Like(&call->inputs[1], output)) {
    snprintf(call->message, call->message_capacity, "it takes two INT8 tensors of one shape");
    return TOSA_ASSAY_CUSTOM_ERROR;
  }
  const int is_strict = call->attributes_size == 6 && memcmp(call->attributes, "strict", 6) == 0;
  const int8_t* a = call->inputs[0].data;
  const int8_t* b = call->inputs[1].data;
  int8_t* sums = output->data;
  for (size_t i = 0; i < output->element_count; ++i) {
    const int sum = a[i] + b[i];
    sums[i] = (int8_t)(sum < INT8_MIN ? INT8_MIN : sum > INT8_MAX ? INT8_MAX : sum);
    if (is_strict && sums[i] != sum) {
      snprintf(call->message, call->message_capacity, "element %zu sums to %d", i, sum);
      return TOSA_ASSAY_CUSTOM_UNPREDICTABLE;
    }
  }
  return TOSA_ASSAY_CUSTOM_VALID;
}

int tosa_assay_custom_op_v1(const tosa_assay_custom_call* call) {
  if (strcmp(call->domain_name, "example") == 0 &&
      strcmp(call->operator_name, "SaturatingAdd") == 0) {
    return saturatingAdd(call);
  }
  return TOSA_ASSAY_CUSTOM_UNKNOWN;
}
