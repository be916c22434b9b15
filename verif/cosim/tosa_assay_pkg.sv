// Checks a design against a TOSA test as it is simulated. Link with libtosa_assay_cosim.
// tosa_assay/cosim.h describes each function.
package tosa_assay_pkg;

  import "DPI-C" function chandle tosa_assay_open(input string test);
  import "DPI-C" function void tosa_assay_close(input chandle handle);
  import "DPI-C" function string tosa_assay_error(input chandle handle);
  import "DPI-C" function string tosa_assay_operator(input chandle handle, input string tensor);
  import "DPI-C" function string tosa_assay_operand(
    input chandle handle, input string tensor, input int index);
  import "DPI-C" function longint tosa_assay_attribute(
    input chandle handle, input string tensor, input string name, input int index);
  import "DPI-C" function string tosa_assay_type(input chandle handle, input string tensor);
  import "DPI-C" function int tosa_assay_rank(input chandle handle, input string tensor);
  import "DPI-C" function longint tosa_assay_dim(
    input chandle handle, input string tensor, input int axis);
  import "DPI-C" function longint tosa_assay_size(input chandle handle, input string tensor);
  import "DPI-C" function longint tosa_assay_expected(
    input chandle handle, input string tensor, input longint index);
  import "DPI-C" function void tosa_assay_put(
    input chandle handle, input string tensor, input longint index, input longint value,
    input int is_known);
  import "DPI-C" function int tosa_assay_submit(input chandle handle, input string tensor);
  import "DPI-C" function string tosa_assay_cause(input chandle handle);
  import "DPI-C" function string tosa_assay_message(input chandle handle);
  import "DPI-C" function void tosa_assay_only_dumped(input chandle handle);
  import "DPI-C" function int tosa_assay_finish(input chandle handle, input string json_file);

  typedef enum int {
    TOSA_CLEAN = 0,
    TOSA_ORIGIN = 1,
    TOSA_INHERITED = 2,
    TOSA_UNDECIDABLE = 3
  } tosa_state_e;

  // Ends the simulation if any call so far has gone wrong.
  function automatic void tosa_check(chandle handle);
    string error = tosa_assay_error(handle);
    if (error != "") $fatal(1, "tosa-assay: %s", error);
  endfunction

  function automatic chandle tosa_open(string test);
    chandle handle = tosa_assay_open(test);
    tosa_check(handle);
    return handle;
  endfunction

  // All elements of an input, a constant or an expected result.
  function automatic void tosa_fetch(chandle handle, string tensor, output longint values[]);
    longint size = tosa_assay_size(handle, tensor);
    tosa_check(handle);
    values = new[int'(size)];
    foreach (values[i]) values[i] = tosa_assay_expected(handle, tensor, longint'(i));
  endfunction

  // One element from the design. X and Z are kept as unknown.
  function automatic void tosa_put(chandle handle, string tensor, longint index, logic [63:0] bits);
    tosa_assay_put(handle, tensor, index, longint'(bits), $isunknown(bits) ? 0 : 1);
  endfunction

  function automatic tosa_state_e tosa_submit(chandle handle, string tensor);
    int state = tosa_assay_submit(handle, tensor);
    tosa_check(handle);
    return tosa_state_e'(state);
  endfunction

endpackage
