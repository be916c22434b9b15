// A convolution engine with one SRAM. A word holds the 16 int8 channels of one pixel, or the 16
// weights of one tap of one output channel. Each start runs one layer on a map of 8 x 8 pixels:
// a 3 x 3 convolution with zero padding, and a rescale to int8.
module engine (
    input logic clk,
    // The host loads the input and each layer's weights while the engine is idle.
    input logic host_write,
    input logic [9:0] host_address,
    input logic [127:0] host_data,
    // A layer's registers.
    input logic start,
    input logic [9:0] input_base,
    input logic [9:0] weight_base,
    input logic [9:0] output_base,
    input logic signed [31:0] multiplier,
    input logic [5:0] shift,
    // Plants a bug: lane 15 is not written at the last pixel of a row.
    input logic strobe_bug,
    output logic busy = 0
);
  localparam int SIDE = 8, LANES = 16, TAPS = 9;

  logic [127:0] sram[1024];
  int x, y, channel, tap;
  logic signed [31:0] sum;
  logic [127:0] pixel;
  logic storing = 0;

  // The SRAM's only write port. This is all that `tosa_assay diff` needs of the waveform.
  wire write = host_write || storing;
  wire [9:0] address = storing ? output_base + y * SIDE + x : host_address;
  wire [127:0] data = storing ? pixel : host_data;
  wire [15:0] strobe = storing && strobe_bug && x == SIDE - 1 ? 16'h7fff : 16'hffff;

  always @(posedge clk) begin
    for (int lane = 0; write && lane < LANES; lane++) begin
      if (strobe[lane]) sram[address][8*lane+:8] <= data[8*lane+:8];
    end
  end

  function automatic logic signed [31:0] dot(logic [127:0] a, logic [127:0] b);
    dot = 0;
    for (int lane = 0; lane < LANES; lane++) dot += $signed(a[8*lane+:8]) * $signed(b[8*lane+:8]);
  endfunction

  function automatic logic [7:0] rescale(logic signed [31:0] value);
    logic signed [63:0] scaled;
    scaled  = (value * multiplier + (64'sd1 <<< (shift - 1))) >>> shift;
    rescale = scaled > 127 ? 8'h7f : scaled < -128 ? 8'h80 : scaled[7:0];
  endfunction

  // One tap of one output channel in each cycle.
  int row, column;
  logic signed [31:0] total;
  always @(posedge clk) begin
    if (start) begin
      busy <= 1;
      {x, y, channel, tap, sum} <= 0;
    end else if (storing) begin
      storing <= 0;
      x <= (x + 1) % SIDE;
      if (x == SIDE - 1) y <= y + 1;
      if (x == SIDE - 1 && y == SIDE - 1) busy <= 0;
    end else if (busy) begin
      row = y + tap / 3 - 1;
      column = x + tap % 3 - 1;
      total = sum;
      if (row >= 0 && row < SIDE && column >= 0 && column < SIDE) begin
        total += dot(sram[input_base+row*SIDE+column], sram[weight_base+channel*TAPS+tap]);
      end
      tap <= (tap + 1) % TAPS;
      sum <= tap == TAPS - 1 ? 0 : total;
      if (tap == TAPS - 1) begin
        pixel[8*channel+:8] <= rescale(total);
        channel <= (channel + 1) % LANES;
        storing <= channel == LANES - 1;
      end
    end
  end

  string waveform;
  initial begin
    if ($value$plusargs("waveform=%s", waveform)) begin
      $dumpfile(waveform);
      $dumpvars(0, clk, write, address, data, strobe);
    end
  end
endmodule
