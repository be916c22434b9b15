/* The C interface for co-simulation, in libtosa_assay_cosim. Its types are those that
 * SystemVerilog's DPI-C passes as they are. docs/cosim.md explains its use.
 *
 * Tensors are named as in the graph, and elements are counted in row-major order. A value is a
 * signed integer, or the bit pattern of a float. A returned string lasts until the next call with
 * that handle. One handle serves one thread at a time.
 *
 * The first call that goes wrong sets tosa_assay_error. From then on every call gives -1 or "", so
 * a mistake in a testbench cannot end in a pass. */
#ifndef TOSA_ASSAY_COSIM_H
#define TOSA_ASSAY_COSIM_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this header is C. */
#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Loads a test from its desc.json and evaluates it. A test that is not VALID is an error. The
 * handle is never null, and must be closed either way. */
void* tosa_assay_open(const char* test);
void tosa_assay_close(void* handle);
/* "" while all is well. */
const char* tosa_assay_error(void* handle);

/* Of the node that gives a tensor: its operator, such as "CONV2D"; the name of an operand; and an
 * entry of pad, stride, dilation, kernel or perms, or with index 0 an attribute such as axis. */
const char* tosa_assay_operator(void* handle, const char* tensor);
const char* tosa_assay_operand(void* handle, const char* tensor, int index);
long long tosa_assay_attribute(void* handle, const char* tensor, const char* name, int index);

/* Of any tensor: inputs, constants and results alike. */
const char* tosa_assay_type(void* handle, const char* tensor);
int tosa_assay_rank(void* handle, const char* tensor);
long long tosa_assay_dim(void* handle, const char* tensor, int axis);
long long tosa_assay_size(void* handle, const char* tensor);
long long tosa_assay_expected(void* handle, const char* tensor, long long index);

/* Records one element as the device gave it. Only the bits that its type has count. `is_known` is 0
 * for an element with X or Z in it. */
void tosa_assay_put(void* handle, const char* tensor, long long index, long long value,
                    int is_known);

enum {
  TOSA_ASSAY_CLEAN = 0,
  TOSA_ASSAY_ORIGIN = 1,
  TOSA_ASSAY_INHERITED = 2,
  TOSA_ASSAY_UNDECIDABLE = 3
};

/* Judges the elements put so far, given those of the tensors before. Returns one of the above. */
int tosa_assay_submit(void* handle, const char* tensor);
/* Of the last submission: the cause of an origin, such as "rounding-mode", and else ""; and a
 * sentence on the verdict. */
const char* tosa_assay_cause(void* handle);
const char* tosa_assay_message(void* handle);

/* Says that the simulation covers only a part of the graph on purpose, so that tosa_assay_finish
 * does not ask for the graph's outputs. It is the --only-dumped of `tosa_assay diff`. */
void tosa_assay_only_dumped(void* handle);

/* Judges all that was put, and returns the exit code of `tosa_assay diff`: 0 for a match, 1 for a
 * mismatch, or 4 if an output was not wholly put or a tensor is undecidable. tosa_assay_message is
 * then that command's report, which also goes to the JSON file unless that is "". */
int tosa_assay_finish(void* handle, const char* json_file);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
