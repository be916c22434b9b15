// Runs single CONV2D and RESCALE tests on mac_requantise and on its mutants at once.
//   +tests=FILE     a line for each test: the path of its desc.json, and the name of its output
// For each it prints "skipped", or "wrong" and a bit for each unit, with the sound one lowest.
module mutants;
  import tosa_assay_pkg::*;

  localparam int Units = 6;

  logic clk = 0, forget_rounding = 0, clear, valid;
  logic signed [7:0] activation, weight, input_zp, weight_zp, output_zp, results[Units];
  logic signed [31:0] bias, multiplier, totals[Units];
  logic [5:0] shift;
  logic [Units-1:0] wrong;

  mac_requantise_0 unit0 (.*, .total(totals[0]), .result(results[0]));
  mac_requantise_1 unit1 (.*, .total(totals[1]), .result(results[1]));
  mac_requantise_2 unit2 (.*, .total(totals[2]), .result(results[2]));
  mac_requantise_3 unit3 (.*, .total(totals[3]), .result(results[3]));
  mac_requantise_4 unit4 (.*, .total(totals[4]), .result(results[4]));
  mac_requantise_5 unit5 (.*, .total(totals[5]), .result(results[5]));

  chandle test;
  string tensor;
  longint inputs[], seconds[], thirds[], expected[];

  function automatic string operand(int index);
    return tosa_assay_operand(test, tensor, index);
  endfunction

  function automatic int dim(string name, int axis);
    return int'(tosa_assay_dim(test, name, axis));
  endfunction

  function automatic int attribute(string name, int index = 0);
    return int'(tosa_assay_attribute(test, tensor, name, index));
  endfunction

  function automatic logic [7:0] zero_point(int index);
    return 8'(tosa_assay_expected(test, operand(index), 0));
  endfunction

  function automatic bit is_int8(string name);
    string type_name = tosa_assay_type(test, name);
    return type_name == "INT8";
  endfunction

  task automatic tick();
    #1 clk = 1;
    #1 clk = 0;
  endtask

  task automatic start_sum();
    clear = 1;
    tick();
    clear = 0;
  endtask

  task automatic convolve();
    int height = dim(operand(0), 1), width = dim(operand(0), 2), depth = dim(operand(0), 3);
    int kernel_width = dim(operand(1), 2), terms = dim(operand(1), 1) * kernel_width * depth;
    int rows = dim(tensor, 1), columns = dim(tensor, 2), channels = dim(tensor, 3);
    int dilation_y = attribute("dilation", 0), dilation_x = attribute("dilation", 1);
    input_zp  = zero_point(3);
    weight_zp = zero_point(4);
    foreach (expected[element]) begin
      int channel = element % channels, pixel = element / channels;
      int batch = pixel / columns / rows;
      int top = pixel / columns % rows * attribute("stride", 0) - attribute("pad", 0);
      int left = pixel % columns * attribute("stride", 1) - attribute("pad", 2);
      bias = 32'(thirds[channel%thirds.size()]);
      start_sum();
      for (int term = 0; term < terms; term++) begin
        int y = top + term / depth / kernel_width * dilation_y;
        int x = left + term / depth % kernel_width * dilation_x;
        valid = y >= 0 && y < height && x >= 0 && x < width;
        if (valid) activation = 8'(inputs[((batch*height+y)*width+x)*depth+term%depth]);
        weight = 8'(seconds[channel*terms+term]);
        tick();
      end
      foreach (totals[unit]) wrong[unit] |= totals[unit] != 32'(expected[element]);
    end
  endtask

  // The input goes in as the bias of an empty sum.
  task automatic rescale();
    valid = 0;
    input_zp = zero_point(3);
    output_zp = zero_point(4);
    start_sum();
    foreach (expected[element]) begin
      bias = 32'(inputs[element]) - 32'(input_zp);
      multiplier = 32'(seconds[element%seconds.size()]);
      shift = 6'(thirds[element%thirds.size()]);
      tick();
      foreach (results[unit]) wrong[unit] |= results[unit] != 8'(expected[element]);
    end
  endtask

  function automatic bit can_run(string operator);
    if (operator == "CONV2D") return is_int8(operand(0));
    return is_int8(tensor) && attribute("scale32") == 1 && attribute("double_round") == 0 &&
        attribute("input_unsigned") == 0 && attribute("output_unsigned") == 0;
  endfunction

  initial begin
    string list, descriptor, operator;
    int file;
    if (!$value$plusargs("tests=%s", list)) $fatal(1, "give +tests=FILE");
    file = $fopen(list, "r");
    while ($fscanf(file, "%s %s", descriptor, tensor) == 2) begin
      test = tosa_open(descriptor);
      operator = tosa_assay_operator(test, tensor);
      if (can_run(operator)) begin
        wrong = 0;
        tosa_fetch(test, operand(0), inputs);
        tosa_fetch(test, operand(1), seconds);
        tosa_fetch(test, operand(2), thirds);
        tosa_fetch(test, tensor, expected);
        if (operator == "CONV2D") convolve();
        else rescale();
        $display("wrong %b", wrong);
      end else $display("skipped");
      tosa_check(test);
      tosa_assay_close(test);
    end
    $finish;
  end
endmodule
