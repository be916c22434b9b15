// One int8 multiply-accumulate lane, followed by TOSA's RESCALE with SINGLE_ROUND.
module mac_requantise (
    input logic clk,
    // Plants a bug: the half that makes the shift round to nearest is not added.
    input logic forget_rounding,

    // `clear` starts a new sum. Each cycle with `valid` adds one product to it.
    input logic clear,
    input logic valid,
    input logic signed [7:0] activation,
    input logic signed [7:0] weight,
    input logic signed [7:0] input_zp,
    input logic signed [7:0] weight_zp,

    // `total` is the sum with its bias. `result` follows these and the sum by one cycle.
    input logic signed [31:0] bias,
    input logic signed [31:0] multiplier,
    input logic [5:0] shift,
    input logic signed [7:0] output_zp,
    output logic signed [31:0] total,
    output logic signed [7:0] result
);
  logic signed [31:0] sum, product;
  logic signed [63:0] half, shifted, scaled;

  assign product = (32'(activation) - 32'(input_zp)) * (32'(weight) - 32'(weight_zp));
  assign total = sum + bias;
  assign half = forget_rounding ? 64'sd0 : 64'sd1 <<< (shift - 1);
  assign shifted = (64'(total) * 64'(multiplier) + half) >>> shift;
  assign scaled = shifted + 64'(output_zp);

  always_ff @(posedge clk) begin
    if (clear) sum <= 0;
    else if (valid) sum <= sum + product;
    result <= scaled > 127 ? 8'sd127 : scaled < -128 ? -8'sd128 : scaled[7:0];
  end
endmodule
