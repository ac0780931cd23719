#include <gmock/gmock.h>

#include <random>

#include "core/error.h"
#include "corpus/corpus.h"
#include "sass/cubin/cubin.h"
#include "sass/cubin/module.h"
#include "sass/cubin/samples.h"
#include "support/expect.h"
#include "support/tools.h"

namespace warpsmith::sass {
namespace {

using test::fails_with;
using test::Tool;

Bytes bytes_at(const std::string& path) {
  const FileContents file = read_file(path);
  return {file.bytes.begin(), file.bytes.end()};
}

template <typename T>
Bytes bytes_of(const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span{values});
  return {bytes.begin(), bytes.end()};
}

template <typename Item, typename Key, typename Wanted>
const Item& item_with(const std::vector<Item>& items, Key Item::*key, const Wanted& wanted) {
  return items.at(std::find_if(items.begin(), items.end(), [&](const Item& i) { return i.*key == wanted; }) -
                  items.begin());
}

class CubinReader : public testing::Test {
 protected:
  void SetUp() override { SKIP_WITHOUT_NVIDIA_TOOLS(); }

  // The sample for sm_80 and sm_90, with its PTX.
  Bytes fatbin(std::vector<std::string> options) const {
    write_file(scratch_.path("a.ptx"), test::ptx_with_everything());
    options.push_back("--image3=kind=ptx,sm=80,file=" + scratch_.path("a.ptx"));
    for (const char* sm : {"80", "90"}) {
      write_file(scratch_.path(sm), sample(strf("sm_{}", sm)));
      options.push_back(strf("--image3=kind=elf,sm={},file={}", sm, scratch_.path(sm)));
    }
    options.push_back("--create=" + scratch_.path("a.fatbin"));
    test::run_tool(Tool::kFatbinary, options);
    return bytes_at(scratch_.path("a.fatbin"));
  }

  static Bytes sample(std::string_view target, Tool ptxas = Tool::kPtxas13) {
    return test::assemble_ptx(test::ptx_with_everything(), target, ptxas);
  }

  const test::Scratch& scratch() const { return scratch_; }

 private:
  test::Scratch scratch_;
};

TEST_F(CubinReader, FindsWhatTheSourceDeclaresInBothAbis) {
  for (const Target& target : all_targets()) {
    for (const Tool ptxas : {Tool::kPtxas12, Tool::kPtxas13}) {
      if (ptxas == Tool::kPtxas12 && target.abi8_container) continue;
      const Bytes cubin = sample(target.name, ptxas);
      EXPECT_EQ(image_size(cubin.data()), cubin.size());
      EXPECT_EQ(read_kernels(cubin).size(), 3);
      const Kernel data = read_kernel(cubin, "data");
      EXPECT_EQ(data.target, &target);
      EXPECT_EQ(data.parameter_base, target.parameter_base);
      EXPECT_EQ(data.parameters.at(1).offset, 8);
      EXPECT_EQ(data.parameters.at(1).size, 4);
      EXPECT_EQ(data.local_bytes, 32);
      EXPECT_EQ(data.max_block, (Dim3{64, 1, 1}));
      EXPECT_EQ(data.obstacle, "");
      EXPECT_EQ(item_with(data.banks, &ConstantBank::number, 3).bytes, bytes_of<int>({1, 2, 3, 4}));
      EXPECT_EQ(item_with(data.globals, &GlobalVariable::name, "numbers").initial, bytes_of<int>({7, 8, 9, 10}));
      EXPECT_EQ(item_with(data.globals, &GlobalVariable::name, "counter").size, 4);
      const Address pointer = item_with(data.globals, &GlobalVariable::name, "pointer").addresses.at(0);
      EXPECT_EQ(pointer.symbol, "numbers");
      EXPECT_EQ(pointer.addend, 4);
      EXPECT_EQ(read_kernel(cubin, "jumps").indirect_branches.at(0).targets.size(), 4);
      EXPECT_EQ(read_kernel(cubin, "prints").obstacle, "");
    }
  }
}

TEST_F(CubinReader, ResourcesOfTheCorpusAreThoseThatCuobjdumpReports) {
  for (const char* target : {"sm_86", "sm_90", "sm_100", "sm_120"}) {
    for (const std::string& path : corpus::cubin_paths(target)) {
      const std::string report = test::run_tool(Tool::kCuobjdump, {"-res-usage", path});
      for (const Module& module : read_modules(read_file(path).bytes)) {
        for (const Function& function : module.functions) {
          const Kernel& k = function.body;
          const std::uint32_t shared = k.shared_bytes + (function.shared_alignment != 0 ? k.target->shared_base : 0);
          EXPECT_THAT(report, testing::HasSubstr(strf("Function {}:\n  REG:{} STACK:{} SHARED:{} ", k.name, k.registers,
                                                      k.local_bytes, shared)));
        }
      }
    }
  }
}

TEST_F(CubinReader, TakesBarriersAndSharedMemoryFromEitherAbi) {
  const std::string ptx = test::ptx_module(R"(.visible .entry k() {
      .shared .align 4 .u32 s[25]; .reg .b32 t; mov.u32 t, %tid.x; st.volatile.shared.u32 [s], t; bar.sync 5; ret; })");
  for (const Tool ptxas : {Tool::kPtxas12, Tool::kPtxas13}) {
    const Kernel kernel = read_kernel(test::assemble_ptx(ptx, "sm_90a", ptxas), "k");
    EXPECT_EQ(kernel.barriers, 6);
    EXPECT_EQ(kernel.shared_bytes, 100);
    EXPECT_EQ(read_modules(test::assemble_ptx(ptx, "sm_90a", ptxas)).at(0).variant, Variant::kArchitecture);
    EXPECT_EQ(read_modules(test::assemble_ptx(ptx, "sm_90", ptxas)).at(0).variant, Variant::kPlain);
  }
}

TEST_F(CubinReader, KeepsTheVariantsOfABlackwellFatbin) {
  write_file(scratch().path("k.ptx"), test::ptx_module(".visible .entry k() { ret; }"));
  test::run_tool(Tool::kNvcc,
                 {"-fatbin", "-gencode=arch=compute_100f,code=sm_100f", "-gencode=arch=compute_120a,code=sm_120a",
                  "-gencode=arch=compute_121,code=sm_121", scratch().path("k.ptx"), "-o", scratch().path("k.fatbin")});
  const std::vector<Module> theirs = read_modules(bytes_at(scratch().path("k.fatbin")));
  write_file(scratch().path("ours.fatbin"), write_fatbin(theirs));
  const std::string report = test::run_tool(Tool::kCuobjdump, {"-res-usage", scratch().path("ours.fatbin")});
  std::vector<std::string> names;
  names.reserve(theirs.size());
  for (const Module& module : theirs) names.push_back(name_of(*module.target, module.variant));
  EXPECT_THAT(names, testing::UnorderedElementsAre("sm_100f", "sm_120a", "sm_121"));
  for (const std::string& name : names) EXPECT_THAT(report, testing::HasSubstr("arch = " + name + "\n"));
}

TEST_F(CubinReader, UnpacksPlainLz4AndZstdFatbins) {
  const std::vector<Word> code = read_kernel(sample("sm_90"), "jumps").code;
  const Bytes plain = fatbin({"--compress-mode=none"});
  const Bytes lz4 = fatbin({"--compress-all", "--compress-mode=speed"});
  const Bytes zstd = fatbin({"--compress-all", "--compress-mode=size"});
  constexpr std::string_view kZstdMagic = "\x28\xb5\x2f\xfd";
  EXPECT_LT(lz4.size(), plain.size() * 2 / 3);
  EXPECT_EQ(as_text(lz4).find(kZstdMagic), std::string_view::npos);
  EXPECT_NE(as_text(zstd).find(kZstdMagic), std::string_view::npos);
  for (const Bytes& file : {plain, lz4, zstd}) {
    EXPECT_EQ(image_size(file.data()), file.size());
    EXPECT_EQ(read_modules(file).size(), 2);
    EXPECT_EQ(read_kernel(file, "jumps", &target_named("sm_90")).code, code);
    EXPECT_TRUE(fails_with([&] { read_kernels(file, &target_named("sm_89")); }, "WS-CUBIN-004", {"PTX, sm_80, sm_90"}));
  }
}

TEST_F(CubinReader, FindsKernelsInAHostObjectByTheirPlainNames) {
  write_file(scratch().path("a.cu"), R"(
      namespace ns { __global__ void fill(int* p) { *p = 1; } }
      template <typename T> __global__ void scale(T* p) { *p *= 2; }
      template __global__ void scale(float*);
      template __global__ void scale(int*);)");
  test::run_tool(Tool::kNvcc, {"-arch=sm_86", "-c", scratch().path("a.cu"), "-o", scratch().path("a.o")});
  const Bytes object = bytes_at(scratch().path("a.o"));
  EXPECT_EQ(read_kernel(object, "ns::fill").name, "_ZN2ns4fillEPi");
  EXPECT_EQ(read_kernel(object, "scale<int>").name, "_Z5scaleIiEvPT_");
  EXPECT_TRUE(fails_with([&] { read_kernel(object, "scale"); }, "WS-CUBIN-005", {"several", "_Z5scaleIfEvPT_"}));
  EXPECT_TRUE(fails_with([&] { read_kernel(object, "absent"); }, "WS-CUBIN-005", {"_ZN2ns4fillEPi"}));
}

TEST_F(CubinReader, TellsApartTheLocalSymbolsOfLinkedSources) {
  std::vector<std::string> link{"-arch=sm_86", "-dlink", "-cubin", "-cudadevrt=none", "-o", scratch().path("linked")};
  for (const int n : {1, 2}) {
    write_file(scratch().path("a.ptx"), test::ptx_module(strf(R"(.global .align 4 .u32 own = {0};
        .visible .entry k{0}() {{ red.global.add.u32 [own], 1; ret; }})",
                                                              n)));
    link.push_back(scratch().path(strf("{}.cubin", n)));
    test::run_tool(Tool::kPtxas13, {"-c", "-arch=sm_86", scratch().path("a.ptx"), "-o", link.back()});
  }
  test::run_tool(Tool::kNvcc, link);
  const Module module = read_modules(write_cubin(read_modules(bytes_at(scratch().path("linked"))).at(0))).at(0);
  for (const int n : {1, 2}) {
    const auto function = std::find_if(module.functions.begin(), module.functions.end(),
                                       [&](const Function& f) { return f.body.name == strf("k{}", n); });
    const std::string& own = function->relocations.at(0).symbol;
    EXPECT_EQ(item_with(module.variables, &Variable::name, own).initial, bytes_of<int>({n}));
    EXPECT_THAT(kernel_of(module, *function).obstacle, testing::HasSubstr(own));
  }
}

TEST_F(CubinReader, SaysWhatToDoAboutFilesThatItCannotUse) {
  const auto refused = [](const Bytes& file, std::string_view code, std::string_view mention) {
    return fails_with([&] { read_kernels(file); }, code, {mention});
  };
  write_file(scratch().path("a.ptx"), test::ptx_with_everything());
  test::run_tool(Tool::kPtxas13, {"-c", "-arch=sm_86", scratch().path("a.ptx"), "-o", scratch().path("a.cubin")});
  EXPECT_TRUE(refused(bytes_at(scratch().path("a.cubin")), "WS-CUBIN-003", "nvlink"));
  EXPECT_TRUE(refused(bytes_at(scratch().path("a.ptx")), "WS-CUBIN-001", "ptxas"));
  EXPECT_TRUE(refused({}, "WS-CUBIN-001", "cubin"));
  EXPECT_TRUE(refused(bytes_at("/bin/sh"), "WS-CUBIN-001", ".nv_fatbin"));
  EXPECT_TRUE(refused(sample("sm_110"), "WS-CUBIN-004", "sm_110"));
  Bytes future = sample("sm_86");
  future[8] = std::byte{9};
  EXPECT_TRUE(refused(future, "WS-CUBIN-003", "version 9"));
}

TEST_F(CubinReader, EveryTruncationIsACodedError) {
  for (const Bytes& file : {sample("sm_86"), fatbin({"--compress-all"})}) {
    for (std::size_t size = 4; size < file.size(); size += 7) {
      ASSERT_TRUE(fails_with([&] { read_kernels(std::span{file}.first(size)); }, "WS-CUBIN-002")) << size;
    }
  }
}

TEST_F(CubinReader, DamagedBytesGiveKernelsOrACodedError) {
  std::mt19937 random{1};
  int refusals = 0;
  for (const Bytes& file : {sample("sm_86", Tool::kPtxas12), sample("sm_90"), fatbin({"--compress-all"})}) {
    for (int trial = 0; trial < 3000; ++trial) {
      Bytes damaged = file;
      for (int i = 0; i < 3; ++i) damaged[random() % damaged.size()] = static_cast<std::byte>(random());
      try {
        for (const Module& module : read_modules(damaged)) write_cubin(module);
      } catch (const Error& error) {
        ASSERT_THAT(std::string{error.code()}, testing::StartsWith("WS-CUBIN-"));
        ++refusals;
      }
    }
  }
  EXPECT_GT(refusals, 1000);
}

}  // namespace
}  // namespace warpsmith::sass
