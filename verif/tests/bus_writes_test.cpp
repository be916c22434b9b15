// Waveforms and logs of writes, up to the memory that they leave.
#include <fmt/format.h>
#include <sys/stat.h>

#include <fstream>
#include <thread>

#include "dump/bus_reader.h"
#include "dump_fixture.h"

namespace assay::test {
namespace {

struct Log {
  TemporaryFolder folder;
  DumpOptions options;

  std::shared_ptr<WriteLog> read(std::string_view text) const {
    writeFile(folder / "log", text);
    return readBusWrites(folder / "log", options);
  }

  /// The final bytes at those addresses in hex, with "xx" for an unknown one.
  std::string memory(std::string_view text, ByteRange range) const {
    return memoryOf(*read(text), range);
  }
  std::string refusal(std::string_view text) const {
    return refusalOf([&] { read(text); });
  }

  static std::string memoryOf(const WriteLog& log, ByteRange range) {
    const ByteWindow window = log.memoryAt({0, std::ssize(log.bytes())})->read(range, {});
    std::string digits;
    for (int64_t i = 0; i < range.size(); ++i) {
      const bool is_known = window.flags.empty() || window.flags[i] == 0;
      digits += is_known ? fmt::format("{:02x}", std::to_integer<int>(window.data.bytes[i])) : "xx";
    }
    return digits;
  }
};

constexpr std::string_view kDeclarations = R"($timescale 10 ps $end
$scope module tb $end $var reg 1 ! clk $end
$scope module npu $end
$var wire 1 " valid $end $var wire 1 # ready $end $var wire 8 $ addr [7:0] $end
$var wire 16 % data[15:0] $end $var wire 1 &0 strb [0] $end $var wire 1 &1 strb [1] $end
$var real 64 r heat $end
$upscope $end
$scope module dma $end $var wire 1 ? valid $end $upscope $end
$upscope $end $enddefinitions $end
)";

Log waveform() {
  return {
      .options = {
          .port = "clock=tb.clk,valid=npu.valid,ready=ready,address=addr,data=data,strobe=strb"}};
}

std::string vcd(std::string_view changes) {
  return fmt::format("{}#0\n$dumpvars 0! 1\" 1# b0 $ b1000000001 % 1&0 1&1 $end\n{}", kDeclarations,
                     changes);
}

}  // namespace

TEST_CASE("writes: the ways in which testbenches print them") {
  const Log log;
  for (const std::string_view text : {
           "time,addr,data,strb\n5,0x10,0x04030201,0xf\n15,0x14,0x08070605,0x3\n",
           "\xEF\xBB\xBFWrites of run "
           "7\r\n\r\n\"WSTRB\";\"wdata\";\"id\";\"awaddr\"\r\nf;04030201;a;10\r\n;;;\r\n3;08070605;"
           "b;14",
           "5 00000010 04030201 1111\r15 00000014 08070605 0011\r",
           "# time\taddr\tdata\tstrb\n5\t16\t0x04030201\t15\n15\t20\t0x08070605\t3\n",
           "VCD info: hello\n[5] tb.mem: addr=8'h10 data = 32'h0403_0201\n[15] addr: 14, data: "
           "8070605, be: 4'b11\n$finish\n",
           "addr,data,strb,valid\n10,04030201,f,1\n10,ffffffff,f,0\n14,08070605,3,1\n",
           "addr,data,byte_en,wr_en\n10,04030201,f,1\n10,ffffffff,f,0\n14,08070605,3,1\n",
           // Neither reads nor expected data are stored.
           "paddr,pwdata,pstrb,pwrite\n10,04030201,f,1\n14,08070605,3,1\n10,ffffffff,f,0\n",
           "op,addr,data,strb\nW,10,04030201,f\nW,14,08070605,3\nR,10,ffffffff,f\n",
           "rd_addr,exp_data,wr_addr,act_data,be\n0,ff,10,04030201,f\n0,ff,14,08070605,3\n",
           "tb.mem_write: addr=10 data=04030201 exp_data=ff\nWR addr=14 data=0605 be=3 (expected "
           "data=ff)\nREAD: addr=10 data=ffffffff\n",
           "RD addr = 10 data = ff\nWR addr = 10 data = 04030201\nWR addr = 14 data = 0605 be = "
           "3\n",
           // On AXI, an address may point at the first lane that is on.
           "addr,data,strb\n10,ffff0201,3\n12,0403ffff,c\n14,00000605,3\n",
       }) {
    CAPTURE(text);
    CHECK(log.memory(text, {0x10, 0x18}) == "010203040506xxxx");
  }
}

TEST_CASE("writes: word addresses, lane order, X, and the port's own names") {
  Log log{.options = {.lane_order = "high-first",
                      .port = "address=A,data=D,strobe=!N",
                      .address_unit = "word"}};
  CHECK(log.memory("A,D,N\n1,0102,0\n2,0x04xx,0\n3,0506,2\nx,0708,0\n", {2, 8}) == "010204xxxx06");
  CHECK_SAYS(log.read("A,D,N\n1,0102,0\nx,0708,0\n")->noteOnLostWrites(), "left out: 1");
}

TEST_CASE(
    "writes: a byte has the time of its write, and one that a strobe left out is told apart") {
  const auto log = Log().read("time,addr,data,strb\n5ns,0,0201,3\n15ns,0,0403,1\n25ns,0,0605,3\n");
  const std::shared_ptr<Source> memory = log->memoryAt({2, 3});
  CHECK(memory->read({0, 2}, {}).data.text() == bytes({3, 2}));
  const std::vector<Spot> spots = memory->locate({0, 1, 2}, {});
  CHECK((spots[0].time == "15ns" && spots[0].line == 3 && !spots[0].is_unwritten));
  CHECK((spots[1].time == "15ns" && spots[1].is_unwritten));
  CHECK((spots[2].time.empty() && spots[2].is_unwritten));
}

TEST_CASE("writes: a broken log is refused with its line") {
  const Log log;
  CHECK_SAYS(log.refusal("addr,data\n0,0102\n2,01g2\n"),
             "log: line 3: the data \"01g2\" is no number");
  CHECK_SAYS(log.refusal("addr,data\n0,0102\n2\n"), "line 3: the data is missing");
  CHECK_SAYS(log.refusal("addr,data\nffffffffffffffff,0102\n"), "beyond 2^56");
  CHECK_SAYS(log.refusal("addr,data\n0,0102\n1,0304\n2,0506\n3,0708\n"), "--address-unit=word");
  CHECK_SAYS(log.refusal("hello\n"), "no line holds a write");
  CHECK_SAYS(log.refusal(bytes({0, 0, 0, 1})), "fst2vcd");
  CHECK_SAYS(refusalOf([] { checkDumpOptions({.port = "clk=a"}); }), "ROLE=SIGNAL");
}

TEST_CASE("writes: a field whose role is in doubt is not passed over") {
  const Log log;
  CHECK_SAYS(log.refusal("addr,old_data,new_data\n0,01,02\n"), "--port=data=NAME");
  CHECK_SAYS(log.refusal("addr=0 new_data=01 old_data=02\n"), "--port=data=NAME");
  constexpr std::string_view kWishbone = "adr,dat,sel\n0,04030201,f\n4,08070605,f\n8,0a09,1\n";
  CHECK_SAYS(log.refusal(kWishbone), "\"sel\" looks like a strobe");
  const Log named{.options = {.port = "strobe=sel"}};
  CHECK(named.memory(kWishbone, {7, 10}) == "0809xx");
  CHECK_SAYS(named.refusal("addr,data,strb\n0,0201,1\n"), "no field \"sel\"");
}

TEST_CASE("writes: a field of an unknown name that could keep bytes from being stored") {
  const Log log;
  for (const auto& row : {
           std::pair{"addr,data,strb,en\n0,0201,3,1\n2,0403,3,0\n", "\"en\" looks like an enable"},
           {"addr,data,we_n\n0,0201,0\n2,0403,0\n", "\"we_n\" looks like an enable"},
           {"addr=0 data=01 go=true\naddr=1 data=02 go=false\n", "\"go\" looks like an enable"},
           {"addr,data,lanes\n0,0201,3\n2,0403,2\n", "\"lanes\" looks like a strobe"},
           {"addr,data,keep_b\n0,04030201,0\n4,08070605,c\n", "\"keep_b\" looks like a strobe"},
           {"addr,data,bits\n0,0201,ffff\n2,0403,00ff\n", "\"bits\" looks like a strobe"},
       }) {
    CHECK_SAYS(log.refusal(row.first), row.second);
  }
  std::string late = "addr,data,en\n";
  for (int i = 0; i <= 2000; ++i) late += fmt::format("{:#x},01,{}\n", i, i < 2000 ? 1 : 0);
  CHECK_SAYS(log.refusal(late), "looks like an enable");

  CHECK(log.memory("addr,data,awid,wlast,en\n0,0201,0,0,1\n2,0403,1,1,1\n", {0, 4}) == "01020304");
  const Log told{.options = {.port = "valid=!we_n,ignore=bank,ignore=err"}};
  CHECK(told.memory("addr,data,we_n,bank,err\n0,0201,0,0,0\n2,0403,1,1,0\n", {0, 4}) == "0102xxxx");
}

TEST_CASE("writes: a long log comes through a pipe") {
  const TemporaryFolder folder;
  REQUIRE(mkfifo((folder / "pipe").c_str(), 0600) == 0);
  CHECK(holdsBusWrites(folder / "pipe", {}));
  // That is enough to fill the spools' buffers, so that they go to files.
  constexpr int kWrites = 5000;
  std::thread writer([&] {
    std::ofstream pipe(folder / "pipe");
    for (int i = 0; i < kWrites; ++i) pipe << fmt::format("{} {:x} {:0512x}\n", i, i * 512, i);
  });
  const auto log = readBusWrites(folder / "pipe", {});
  writer.join();
  constexpr int64_t kAddress = int64_t{0x1234} * 512;
  CHECK(Log::memoryOf(*log, {kAddress - 1, kAddress + 3}) == "xx341200");
  CHECK(log->timeAt(std::ssize(log->bytes()) - 1) == std::to_string(kWrites - 1));
}

TEST_CASE("VCD: a write takes the values from before the edge, if it is valid and ready") {
  const std::string text =
      vcd("#5\nb10 $\nb10000000011 %\n1!\n#10\n0! r1.5 r\n#15\n1!\n0#\nb100 $\n#20\n0!\n"
          "$comment 1! $end\n#25\n1!\n1#\n0&0\nb1100000010x %\n#30\n0!\n#35\n1!\n#40\n0!\nb110 "
          "$\n#45\n1");
  CHECK(waveform().memory(text, {0, 8}) == "01020304xx06xxxx");
  CHECK(waveform().read(text)->timeAt(2) == "150 ps");
}

TEST_CASE("VCD: X and Z in the data or a strobe spoil just their bytes") {
  CHECK(waveform().memory(vcd("bz00000001 %\n#5\n1!\n#6\n0! b10 $ b0 % x&0\n#7\n1!\n"), {0, 4}) ==
        "01xxxx00");
}

TEST_CASE("VCD: a falling edge, and a valid that is active low") {
  const Log log{.options = {.port = "clock=!clk,valid=~ready,address=addr,data=data"}};
  CHECK(log.memory(vcd("0#\n#5\n1! b10 $\n#10\n0!\n"), {0, 4}) == "xxxx0102");
}

TEST_CASE("VCD: a port that does not fit is refused") {
  const auto refusal = [](const std::string& port) {
    return Log{.options = {.port = port}}.refusal(vcd("#5\n1!\n"));
  };
  CHECK_SAYS(refusal(""), "needs --port=clock=");
  CHECK_SAYS(refusal("clock=clk,valid=valid,address=addr,data=data"),
             R"(could be "tb.dma.valid", "tb.npu.valid")");
  CHECK_SAYS(refusal("clock=lk,valid=ready,address=addr,data=data"), "has no signal \"lk\"");
  CHECK_SAYS(refusal("clock=addr,valid=ready,address=addr,data=data"), "must have one bit");
  CHECK_SAYS(refusal("clock=clk,valid=dma.valid,address=addr,data=data"), "there is no write");
  CHECK_SAYS(waveform().refusal(vcd("b111111111 $\n")), "a value of 9 bits");
  CHECK_SAYS(waveform().refusal(kDeclarations.substr(0, 70)), "ends before $enddefinitions");
}

}  // namespace assay::test
