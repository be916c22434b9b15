// Runs a CONV2D and the RESCALE after it on mac_requantise, and has tosa-assay judge the result.
// The layer must have a batch of 1, no dilation and a scale per channel.
//   +test=desc.json  +tensor=NAME (the RESCALE's result)  [+dump=FILE.hex]  [+bug]
module testbench;
  import tosa_assay_pkg::*;

  localparam int MostElements = 1 << 16;

  logic clk = 0, forget_rounding, clear, valid;
  logic signed [7:0] activation, weight, input_zp, weight_zp, output_zp, result;
  logic signed [31:0] bias, multiplier, total;
  logic [5:0] shift;
  logic [7:0] memory[MostElements];
  mac_requantise unit (.*);

  chandle test;
  string tensor, convolution;
  longint activations[], weights[], biases[], multipliers[], shifts[];
  int height, width, depth, kernel_height, kernel_width, output_width, channels;
  int pad_top, pad_left, stride_y, stride_x;

  function automatic int dim(string name, int axis);
    return int'(tosa_assay_dim(test, name, axis));
  endfunction

  function automatic int attribute(string name, int index);
    return int'(tosa_assay_attribute(test, convolution, name, index));
  endfunction

  function automatic void load_layer();
    string input_name, weight_name;
    convolution = tosa_assay_operand(test, tensor, 0);
    input_name = tosa_assay_operand(test, convolution, 0);
    weight_name = tosa_assay_operand(test, convolution, 1);
    tosa_fetch(test, input_name, activations);
    tosa_fetch(test, weight_name, weights);
    tosa_fetch(test, tosa_assay_operand(test, convolution, 2), biases);
    tosa_fetch(test, tosa_assay_operand(test, tensor, 1), multipliers);
    tosa_fetch(test, tosa_assay_operand(test, tensor, 2), shifts);
    input_zp = 8'(tosa_assay_expected(test, tosa_assay_operand(test, convolution, 3), 0));
    weight_zp = 8'(tosa_assay_expected(test, tosa_assay_operand(test, convolution, 4), 0));
    output_zp = 8'(tosa_assay_expected(test, tosa_assay_operand(test, tensor, 4), 0));

    height = dim(input_name, 1);
    width = dim(input_name, 2);
    depth = dim(input_name, 3);
    kernel_height = dim(weight_name, 1);
    kernel_width = dim(weight_name, 2);
    output_width = dim(tensor, 2);
    channels = dim(tensor, 3);
    pad_top = attribute("pad", 0);
    pad_left = attribute("pad", 2);
    stride_y = attribute("stride", 0);
    stride_x = attribute("stride", 1);
    tosa_check(test);
  endfunction

  task automatic tick();
    #1 clk = 1;
    #1 clk = 0;
  endtask

  task automatic compute(int element);
    int channel = element % channels;
    int top = element / channels / output_width * stride_y - pad_top;
    int left = element / channels % output_width * stride_x - pad_left;
    int terms = kernel_height * kernel_width * depth;
    clear = 1;
    tick();
    clear = 0;
    for (int term = 0; term < terms; term++) begin
      int y = top + term / depth / kernel_width;
      int x = left + term / depth % kernel_width;
      valid = y >= 0 && y < height && x >= 0 && x < width;
      if (valid) activation = 8'(activations[(y*width+x)*depth+term%depth]);
      weight = 8'(weights[channel*terms+term]);
      tick();
    end
    valid = 0;
    bias = 32'(biases[channel]);
    multiplier = 32'(multipliers[channel]);
    shift = 6'(shifts[channel]);
    tick();
  endtask

  initial begin
    string descriptor, dump;
    int elements;
    tosa_state_e state;
    if (!$value$plusargs("test=%s", descriptor) || !$value$plusargs("tensor=%s", tensor))
      $fatal(1, "give +test=desc.json and +tensor=NAME");
    forget_rounding = $test$plusargs("bug") != 0;
    test = tosa_open(descriptor);
    load_layer();
    elements = int'(tosa_assay_size(test, tensor));
    if (elements > MostElements) $fatal(1, "the tensor does not fit the memory");

    for (int element = 0; element < elements; element++) begin
      compute(element);
      memory[element] = result;
      tosa_put(test, tensor, longint'(element), 64'(result));
    end

    if ($value$plusargs("dump=%s", dump)) $writememh(dump, memory, 0, elements - 1);
    state = tosa_submit(test, tensor);
    $display("%s", tosa_assay_message(test));
    if (state == TOSA_CLEAN) $display("PASS");
    else $display("FAIL %s", tosa_assay_cause(test));
    tosa_assay_close(test);
    $finish;
  end
endmodule
