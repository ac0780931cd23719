#include <gmock/gmock.h>

#include <filesystem>

#include "corpus/corpus.h"
#include "sass/cubin/cubin.h"
#include "sass/cubin/elf_fields.h"
#include "sass/cubin/module.h"
#include "sass/cubin/records.h"
#include "sass/cubin/samples.h"
#include "support/expect.h"
#include "support/tools.h"

namespace warpsmith::sass {
namespace {

using test::ElfFields;
using testing::ContainerEq;
using testing::HasSubstr;

// A kernel's PTX, and what its source says of it. Only the code and the register count are taken from ptxas.
struct Described {
  std::string ptx;
  Kernel kernel;
};

std::vector<Described> described_kernels() {
  return {
      {".visible .entry k() { ret; }", {}},
      {R"(.visible .entry k(.param .u64 p, .param .u8 c, .param .f64 d, .param .u32 n) {
          .reg .b64 a; .reg .b32 z; .reg .pred q; ld.param.u64 a, [p]; mov.u32 z, %ctaid.z;
          setp.eq.u32 q, z, 3; @q ret; st.global.u32 [a], z; ret; })",
       {.parameters = {{0, 8}, {8, 1}, {16, 8}, {24, 4}}}},
      {R"(.visible .entry k(.param .u64 p) .maxntid 128, 2 {
          .shared .align 4 .u32 s[33]; .reg .b64 a; .reg .b32 t, u; ld.param.u64 a, [p]; mov.u32 t, %tid.x;
          st.shared.u32 [t], t; bar.sync 5; ld.shared.u32 u, [s + 128]; shfl.sync.bfly.b32 u, u, 1, 31, -1;
          st.global.u32 [a], u; ret; })",
       {.parameters = {{0, 8}}, .barriers = 6, .shared_bytes = 132, .max_block = Dim3{128, 2, 1}}},
      {R"(.extern .shared .align 16 .b8 s[];
          .visible .entry k(.param .u64 p) .reqntid 32 {
          .reg .b64 a; .reg .b32 u; ld.param.u64 a, [p]; ld.shared.u32 u, [s + 4]; st.global.u32 [a], u; ret; })",
       {.parameters = {{0, 8}}, .required_block = Dim3{32, 1, 1}}},
      {R"(.visible .entry k(.param .u64 p) {
          .local .align 4 .u32 l[10]; .reg .b64 a, b; .reg .b32 u; ld.param.u64 a, [p]; mov.u64 b, l; add.u64 b, b, a;
          st.local.u32 [b], 1; ld.local.u32 u, [l + 4]; st.global.u32 [a], u; ret; })",
       {.parameters = {{0, 8}}, .local_bytes = 40}},
      {R"(.visible .entry k(.param .u64 p) .reqntid 64 {
          .reg .b64 a; .reg .b32 t, u; .reg .pred q; ld.param.u64 a, [p]; mov.u32 t, %tid.x;
          again: mul.lo.u32 u, t, t; add.u32 t, t, u; setp.lt.u32 q, t, 99; @q bra again;
          st.global.u32 [a], t; ret; })",
       {.parameters = {{0, 8}}, .required_block = Dim3{64, 1, 1}}},
  };
}

// Without the closing branch and the NOPs after it.
std::vector<Word> unpadded(std::vector<Word> code) {
  while ((code.back().low & 0xfff) == 0x918) code.pop_back();
  code.pop_back();
  return code;
}

void expect_same_fields(const Bytes& ours, const Bytes& theirs) {
  const ElfFields a{ours};
  const ElfFields b{theirs};
  EXPECT_EQ(a.header(), b.header());
  EXPECT_THAT(a.sections(), ContainerEq(b.sections()));
  EXPECT_THAT(a.symbols(), ContainerEq(b.symbols()));
  EXPECT_THAT(a.segments(), ContainerEq(b.segments()));
}

Kernel exit_kernel(std::string name) {
  return {.name = std::move(name),
          .target = &default_target(),
          .code = {{0x794d, 0x000f'ea00'0380'0000}},
          .parameter_base = default_target().parameter_base,
          .registers = 4};
}

// From the release of ptxas that our cubins for the target are shaped like. ABI 8 has a note with the name under which
// ptxas was started, so it is started under ours.
Bytes assemble_like_ours(std::string_view ptx, const Target& target, Variant variant = Variant::kPlain) {
  if (!target.abi8_container) return test::assemble_ptx(ptx, target.name);
  const test::Scratch scratch;
  std::filesystem::create_symlink(test::tool_path(test::Tool::kPtxas13), scratch.path("warpsmith"));
  write_file(scratch.path("in.ptx"), ptx);
  const test::Finished run = test::run_process({scratch.path("warpsmith"), "-arch=" + name_of(target, variant),
                                                scratch.path("in.ptx"), "-o", scratch.path("out.cubin")});
  EXPECT_EQ(run.status, 0) << run.err;
  const FileContents cubin = read_file(scratch.path("out.cubin"));
  return {cubin.bytes.begin(), cubin.bytes.end()};
}

// ptxas's code for sm_100 may say that it suits sm_103 too, which ours never does.
void claim_as_many_chips(Module& ours, const Bytes& theirs) {
  const std::vector<Record> claims = read_modules(theirs).at(0).compatibility;
  if (ours.target->family != Family::kGb100 || claims.empty()) return;
  EXPECT_THAT(claims, testing::ElementsAre(Record{0xb, Record::Format::kWords, {9, 0}}));
  ours.compatibility = claims;
}

TEST(CubinWriter, MatchesPtxasFieldByFieldOnEveryTarget) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  for (const Target& target : all_targets()) {
    for (auto [ptx, kernel] : described_kernels()) {
      SCOPED_TRACE(strf("{}: {}", target.name, ptx));
      const Bytes theirs = assemble_like_ours(test::ptx_module(ptx, target.name), target);
      const Kernel compiled = read_kernel(theirs, "k");
      kernel.name = "k";
      kernel.target = &target;
      kernel.parameter_base = target.parameter_base;
      kernel.code = unpadded(compiled.code);
      kernel.registers = compiled.registers;
      Module module = module_of({&kernel, 1});
      claim_as_many_chips(module, theirs);
      expect_same_fields(write_cubin(module), theirs);
    }
  }
}

TEST(CubinWriter, MatchesPtxasFieldByFieldWithSeveralKernelsOnBlackwell) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  std::string ptx;
  for (const Described& each : described_kernels()) {
    if (each.ptx.starts_with(".extern")) continue;  // ptxas would give every kernel a section for it.
    const std::size_t name = each.ptx.find("k(");
    ptx += strf("{}k{}{}\n", each.ptx.substr(0, name), ptx.size(), each.ptx.substr(name + 1));
  }
  for (const Target* target : {&target_named("sm_100"), &target_named("sm_120")}) {
    const Bytes theirs = assemble_like_ours(test::ptx_module(ptx, target->name), *target);
    expect_same_fields(write_cubin(read_modules(theirs).at(0)), theirs);
  }
}

TEST(CubinWriter, KeepsWhatTcgen05ReservesAndRequires) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const Bytes theirs = assemble_like_ours(test::ptx_with_tcgen05(), target_named("sm_100"), Variant::kArchitecture);
  const Bytes ours = write_cubin(read_modules(theirs).at(0));
  const auto reserved = [](std::vector<std::string> lines) {
    std::erase_if(lines, [](const std::string& line) { return line.find("reserved") == std::string::npos; });
    return lines;
  };
  EXPECT_THAT(reserved(ElfFields{ours}.symbols()), testing::Contains(HasSubstr("tcgen05")));
  EXPECT_THAT(reserved(ElfFields{ours}.symbols()), ContainerEq(reserved(ElfFields{theirs}.symbols())));
  EXPECT_THAT(reserved(ElfFields{ours}.sections()), ContainerEq(reserved(ElfFields{theirs}.sections())));
  EXPECT_THAT(ElfFields{ours}.records(".nv.compat"), ContainerEq(ElfFields{theirs}.records(".nv.compat")));
}

TEST(CubinWriter, DescribesOver4352BytesOfParametersAsPtxasDoes) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  for (const int bytes : {4344, 4348}) {
    const Bytes theirs = test::assemble_ptx(
        test::ptx_module(strf(".visible .entry k(.param .u64 p, .param .align 4 .b8 q[{}]) {{ ret; }}", bytes),
                         "sm_86"),
        "sm_86");
    const Kernel kernel = read_kernel(theirs, "k");
    EXPECT_EQ(kernel.parameters.at(1).size, bytes);
    expect_same_fields(write_cubin(kernel), theirs);
  }
}

std::vector<std::string> sorted_records(const ElfFields& fields, const Function& function) {
  std::vector<std::string> records = fields.records(".nv.info." + function.body.name);
  std::sort(records.begin(), records.end());
  return records;
}

void expect_rewritten_alike(std::span<const std::byte> original) {
  const Module module = read_modules(original).at(0);
  const Bytes rewritten = write_cubin(module);
  const ElfFields ours{rewritten};
  const ElfFields theirs{original};
  EXPECT_THAT(ours.relocations(), ContainerEq(theirs.relocations()));
  for (const Function& function : module.functions) {
    EXPECT_THAT(sorted_records(ours, function), ContainerEq(sorted_records(theirs, function))) << function.body.name;
  }
  const std::vector<std::string> kept = ours.sections();
  for (const std::string& section : theirs.sections()) {
    const bool is_loaded =
        section.starts_with(".text") || section.starts_with(".nv.constant") || section.starts_with(".nv.shared");
    if (is_loaded) {
      EXPECT_THAT(kept, testing::Contains(section));
    }
  }
}

TEST(CubinWriter, KeepsTheRecordsRelocationsAndSectionsOfWhatItRead) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  for (const Target& target : all_targets()) {
    SCOPED_TRACE(target.name);
    expect_rewritten_alike(assemble_like_ours(test::ptx_with_everything(), target));
    if (target.sm > 100 && target.sm % 10 != 0) continue;  // The corpus has no sm_103 or sm_121.
    const corpus::Abi abi = target.abi8_container ? corpus::Abi::k8 : corpus::Abi::k7;
    for (const std::string& path : corpus::cubin_paths(target.name, abi)) {
      SCOPED_TRACE(path);
      expect_rewritten_alike(read_file(path).bytes);
    }
  }
}

TEST(CubinWriter, NvidiasToolsReadOurFilesAsTheyReadTheOriginals) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const test::Scratch scratch;
  for (const Target& target : all_targets()) {
    const Bytes original = assemble_like_ours(test::ptx_with_everything(), target);
    write_file(scratch.path("theirs.cubin"), original);
    write_file(scratch.path("ours.cubin"), write_cubin(read_modules(original).at(0)));
    EXPECT_EQ(test::run_tool(test::Tool::kCuobjdump, {"-res-usage", scratch.path("ours.cubin")}),
              test::run_tool(test::Tool::kCuobjdump, {"-res-usage", scratch.path("theirs.cubin")}));
    EXPECT_THAT(test::run_tool(test::Tool::kCuobjdump, {"-elf", scratch.path("ours.cubin")}), HasSubstr("vprintf"));
    EXPECT_THAT(test::run_tool(test::Tool::kNvdisasm, {scratch.path("ours.cubin")}), HasSubstr("BRANCH_TARGETS"));
  }
}

TEST(CubinWriter, CuobjdumpFindsEachCubinOfOurFatbin) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  std::vector<Module> modules;
  for (const char* target : {"sm_80", "sm_90", "sm_120"}) {
    modules.push_back(read_modules(assemble_like_ours(test::ptx_with_everything(), target_named(target))).at(0));
  }
  const test::Scratch scratch;
  write_file(scratch.path("both.fatbin"), write_fatbin(modules));
  EXPECT_THAT(test::run_tool(test::Tool::kCuobjdump, {"-res-usage", scratch.path("both.fatbin")}),
              testing::AllOf(HasSubstr("arch = sm_80"), HasSubstr("arch = sm_90"), HasSubstr("arch = sm_120"),
                             HasSubstr("Function jumps")));
}

TEST(CubinWriter, AttributeNamesAreCuobjdumps) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  Module module = module_of(std::vector{exit_kernel("k")});
  std::vector<std::string> names;
  for (int code = 0; code < 256; ++code) {
    if (attribute_name(code).empty()) continue;
    names.push_back(strf("EIATTR_{}\n", attribute_name(code)));
    module.functions[0].records.push_back({.attribute = static_cast<std::uint8_t>(code)});
  }
  const test::Scratch scratch;
  write_file(scratch.path("k.cubin"), write_cubin(module));
  const std::string dump = test::run_tool(test::Tool::kCuobjdump, {"-elf", scratch.path("k.cubin")});
  for (const std::string& name : names) EXPECT_THAT(dump, HasSubstr(name));
}

TEST(CubinWriter, KernelsShareEqualDataAndKeepTheirOwnLiterals) {
  std::vector kernels{exit_kernel("a"), exit_kernel("b")};
  for (Kernel& kernel : kernels) {
    kernel.banks = {{2, Bytes(4, std::byte(kernel.name[0]))}, {4, Bytes(8), {{0, "g", 4}}}};
    kernel.globals = {{.name = "g", .size = 12}};
  }
  const Bytes cubin = write_cubin(kernels);
  EXPECT_EQ(image_size(cubin.data()), cubin.size());
  EXPECT_EQ(read_modules(cubin).at(0).variables.size(), 1);
  const Kernel b = read_kernel(cubin, "b");
  EXPECT_EQ(b.banks.at(0).bytes, Bytes(4, std::byte{'b'}));
  EXPECT_EQ(b.banks.at(1).addresses.at(0).addend, 4);
  EXPECT_EQ(b.globals.at(0).size, 12);
}

TEST(CubinWriter, ANameThatWouldDemangleToGigabytesIsNotDemangled) {
  std::string name = "_Z1k1A1BIS_S_E";
  for (const char last : std::string_view{"123456789ABCDEFGHIJKLMNOPQRSTUVWXY"}) name += strf("S0_IS{0}_S{0}_E", last);
  const Bytes cubin = write_cubin(exit_kernel(name));
  EXPECT_EQ(read_kernel(cubin, name).name, name);
  EXPECT_TRUE(test::fails_with([&] { read_kernel(cubin, "B<A, A>"); }, "WS-CUBIN-005"));
}

TEST(CubinWriter, RefusesKernelsThatCannotShareAFile) {
  const auto refused = [](const std::function<void(Kernel&)>& change, std::string_view mention) {
    std::vector kernels{exit_kernel("a"), exit_kernel("b")};
    kernels[0].globals = {{.name = "g", .size = 4}};
    change(kernels[1]);
    return test::fails_with([&] { write_cubin(kernels); }, "WS-CUBIN-006", {mention});
  };
  EXPECT_TRUE(refused([](Kernel& k) { k.name = "a"; }, "twice"));
  EXPECT_TRUE(refused([](Kernel& k) { k.target = &target_named("sm_90"); }, "sm_86"));
  EXPECT_TRUE(refused([](Kernel& k) { k.globals = {{.name = "g", .size = 8}}; }, "differ"));
  EXPECT_TRUE(refused([](Kernel& k) { k.registers = 256; }, "256 registers"));
  EXPECT_TRUE(refused([](Kernel& k) { k.parameters = {{0, 40000}}; }, "40000"));
  EXPECT_TRUE(refused([](Kernel& k) { k.code.resize(20000, k.code[0]); }, "20000"));
  EXPECT_TRUE(test::fails_with([] { write_cubin(std::span<const Kernel>{}); }, "WS-CUBIN-006"));
}

}  // namespace
}  // namespace warpsmith::sass
