// Source lines, held to those that nvdisasm prints, and the names of kernels.
#include <gmock/gmock.h>

#include <filesystem>
#include <map>
#include <random>
#include <set>
#include <sstream>
#include <utility>

#include "core/format.h"
#include "corpus/corpus.h"
#include "sass/cubin/cubin.h"
#include "sass/cubin/elf_reader.h"
#include "sass/cubin/module.h"
#include "sass/isa/demangle.h"
#include "support/expect.h"
#include "support/tools.h"

namespace warpsmith::sass {
namespace {

using testing::ElementsAre;

constexpr std::string_view kLinedHeader = R"(__device__ __forceinline__ float inner(float* x, int i) {
  return x[i];
}
__device__ __forceinline__ float outer(float* x, int i) {
  return inner(x, i) + inner(x, i + 7);
}
__device__ float far(float* x, int i);
)";

constexpr std::string_view kLinedSource = R"(#include "h.cuh"
extern "C" __global__ void first(float* x, int* n) {
  float v = __shfl_sync(0xffffffff, outer(x, threadIdx.x), 1);
  atomicAdd(n, 1);
  for (int i = 0; i < *n; ++i) v += outer(x, i) / v;
  x[threadIdx.x] = v + far(x, 3);
}
extern "C" __global__ void second(float* x) { x[0] = inner(x, 4); }
)";

constexpr std::string_view kFarSource = R"(#include "h.cuh"
__device__ __noinline__ float far(float* x, int i) {
  return outer(x, i) * 3;
}
__device__ float unused(float* x) { return outer(x, 1); }
)";

// The sources above, in a folder of their own.
class LinedSources {
 public:
  LinedSources() {
    write_file(path("h.cuh"), kLinedHeader);
    write_file(path("a.cu"), kLinedSource);
    write_file(path("far.cu"), kFarSource);
    write_file(path("both.cu"), strf("{}\n#line 2 \"{}\"{}", kLinedSource, path("far.cu"), kFarSource.substr(16)));
  }

  std::string path(std::string_view name) const { return scratch_.path(name); }

  // Gives the output's path.
  std::string nvcc(std::vector<std::string> options, std::initializer_list<std::string_view> files) const {
    for (const std::string_view file : files) options.push_back(path(file));
    options.insert(options.end(), {"-o", path("out")});
    test::run_tool(test::Tool::kNvcc, options);
    return path("out");
  }

  std::string linked(const std::string& target, const std::string& flag) const {
    return nvcc({"-arch=" + target, flag, "-rdc=true", "-dlink", "-cubin", "-cudadevrt=none"}, {"a.cu", "far.cu"});
  }

 private:
  test::Scratch scratch_;
};

std::vector<std::string> places_of(const InlineStack& stack, std::string (SourceLine::*text)() const) {
  std::vector<std::string> places;
  for (const SourceLine& line : stack) places.push_back((line.*text)());
  return places;
}

// nvdisasm prints a stack, a frame to a line, only where the innermost line changes. The rest may change unseen.
struct PrintedStack {
  std::vector<std::string> places;
  bool is_fresh = false;
};

// For each function, the last stack that was printed before each instruction.
std::map<std::string, std::vector<PrintedStack>> stacks_by_nvdisasm(const std::string& cubin) {
  std::map<std::string, std::vector<PrintedStack>> functions;
  std::vector<PrintedStack>* function = nullptr;
  std::vector<std::string> stack;
  bool is_complete = true;
  std::istringstream text{test::run_tool(test::Tool::kNvdisasm, {"-gi", "-c", cubin})};
  for (std::string line; std::getline(text, line);) {
    if (line.starts_with(".text.")) function = &functions[line.substr(6, line.size() - 7)];
    if (line.starts_with(".text.") || line.starts_with('$')) stack.clear();
    if (line.starts_with("\t//## File \"")) {
      if (std::exchange(is_complete, false)) stack.clear();
      const std::size_t end = line.find("\", line ");
      const std::filesystem::path file = line.substr(12, end - 12);
      const int number = std::stoi(line.substr(end + 8));
      if (number != 0) stack.push_back(strf("{}:{}", file.lexically_normal().string(), number));
    } else if (line.starts_with("        /*") && function != nullptr) {
      function->push_back({stack, !std::exchange(is_complete, true)});
    }
  }
  return functions;
}

// Under -G, nvdisasm gives only the innermost line.
void expect_nvdisasms_lines(const std::string& cubin, std::size_t depth = 100) {
  const auto theirs = stacks_by_nvdisasm(cubin);
  const std::vector<Module> modules = read_modules(read_file(cubin).bytes);
  int with_lines = 0;
  for (const Function& function : modules.at(0).functions) {
    const auto& stacks = theirs.at(function.body.name);
    ASSERT_EQ(stacks.size(), function.body.code.size());
    for (std::uint32_t index = 0; index < stacks.size(); ++index) {
      InlineStack ours = function.body.source.stack_at(index * kWordBytes);
      std::vector<std::string> places = stacks[index].places;
      const std::size_t compared = stacks[index].is_fresh ? depth : 1;
      ours.resize(std::min(ours.size(), compared));
      places.resize(std::min(places.size(), compared));
      ASSERT_EQ(places_of(ours, &SourceLine::full), places) << function.body.name << " " << index;
      with_lines += !ours.empty();
    }
  }
  EXPECT_GT(with_lines, 10);
}

std::set<std::vector<std::string>> distinct_stacks(const Kernel& kernel) {
  std::set<std::vector<std::string>> stacks;
  for (std::uint32_t offset = 0; offset < kernel.code.size() * kWordBytes; offset += kWordBytes)
    stacks.insert(places_of(kernel.source.stack_at(offset), &SourceLine::brief));
  return stacks;
}

TEST(SourceLines, AreNvdisasmsOnEveryTargetFromBothVersionsOfPtxas) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const LinedSources sources;
  std::string ptx = read_text_file(sources.nvcc({"-arch=compute_80", "-lineinfo", "-ptx"}, {"both.cu"}));
  ptx.replace(ptx.find(".version "), 12, ".version 8.4");
  write_file(sources.path("a.ptx"), ptx);
  for (const Target& target : all_targets()) {
    for (const test::Tool ptxas : {test::Tool::kPtxas12, test::Tool::kPtxas13}) {
      if (ptxas == test::Tool::kPtxas12 && target.abi8_container) continue;
      SCOPED_TRACE(target.name);
      const std::string cubin = sources.path("a.cubin");
      test::run_tool(ptxas, {"-lineinfo", strf("-arch={}", target.name), sources.path("a.ptx"), "-o", cubin});
      EXPECT_THAT(distinct_stacks(read_kernel(read_file(cubin).bytes, "first")),
                  testing::Contains(ElementsAre("h.cuh:2", "h.cuh:5", "both.cu:5")));
      // nvdisasm 13 never finishes with this older container on Hopper.
      if (ptxas == test::Tool::kPtxas13 || target.family != Family::kHopper) expect_nvdisasms_lines(cubin);
    }
  }
}

TEST(SourceLines, AreNvdisasmsInLinkedCode) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const LinedSources sources;
  for (const char* target : {"sm_86", "sm_120"}) expect_nvdisasms_lines(sources.linked(target, "-lineinfo"));
}

TEST(SourceLines, AreNvdisasmsInTritonsKernels) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  int count = 0;
  for (const char* target : {"sm_86", "sm_90", "sm_120"}) {
    for (const std::string& path : corpus::tile_cubin_paths(target)) {
      if (path.find("/softmax.") == std::string::npos && path.find("/dropout.") == std::string::npos) continue;
      SCOPED_TRACE(path);
      expect_nvdisasms_lines(path);
      ++count;
    }
  }
  EXPECT_EQ(count, 6);
}

TEST(SourceLines, OfADebugBuildHaveTheCallSitesOfWhatWasInlined) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const LinedSources sources;
  for (const char* target : {"sm_86", "sm_90"}) {
    const std::string cubin = sources.linked(target, "-G");
    expect_nvdisasms_lines(cubin, 1);
    auto stacks = distinct_stacks(read_kernel(read_file(cubin).bytes, "first"));
    std::erase_if(stacks, [](const auto& stack) { return stack.empty() || stack.front() != "h.cuh:2"; });
    EXPECT_THAT(stacks,
                ElementsAre(ElementsAre("h.cuh:2", "h.cuh:5", "a.cu:3"), ElementsAre("h.cuh:2", "h.cuh:5", "a.cu:5"),
                            ElementsAre("h.cuh:2", "h.cuh:5", "far.cu:3")));
  }
}

TEST(SourceLines, ThatAreDamagedInAnyWayLeaveTheKernelAsItWas) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const LinedSources sources;
  const FileContents file = read_file(sources.nvcc({"-arch=sm_86", "-G", "-cubin"}, {"both.cu"}));
  const Kernel whole = read_kernel(file.bytes, "second");
  const container::ElfReader elf{file.bytes};
  std::vector<std::pair<std::uint64_t, std::uint64_t>> parts;  // Each section's bytes, and its offset and size.
  for (std::size_t index = 0; index < elf.sections().size(); ++index) {
    const Elf64_Shdr& section = elf.section(index);
    if (elf.name(section).find(".debug_") == std::string_view::npos) continue;
    parts.emplace_back(section.sh_offset, section.sh_size);
    parts.emplace_back(elf.header().e_shoff + index * sizeof section + offsetof(Elf64_Shdr, sh_offset), 16);
  }
  std::mt19937 random{1};
  int changed = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    Bytes damaged{file.bytes.begin(), file.bytes.end()};
    const auto [start, size] = parts[random() % parts.size()];
    for (int i = 0; i < 4 && size != 0; ++i) damaged[start + random() % size] = static_cast<std::byte>(random());
    const Kernel kernel = read_kernel(damaged, "second");
    ASSERT_TRUE(kernel.code == whole.code && kernel.obstacle.empty());
    changed += distinct_stacks(kernel) != distinct_stacks(whole);
  }
  EXPECT_GT(changed, 100);
}

TEST(SourceLines, TheUsersOwnIsTheInnermostOutsideALibrary) {
  const SourceFile mine = SourceFile::at("/home/me/include/sort.cuh", 0);
  const SourceFile cub = SourceFile::at("/x/cuda-13/bin/../targets/x86_64-linux/include/cub/block.cuh", 0);
  const SourceFile installed = SourceFile::at("/venv/site-packages/model/kernels.py", 0);
  const SourceFile triton = SourceFile::at("/venv/site-packages/triton/language/standard.py", 0);
  EXPECT_EQ(own_line({{&cub, 1}, {&mine, 2}, {&mine, 3}})->brief(), "sort.cuh:2");
  EXPECT_EQ(own_line({{&cub, 1}, {&mine, 2}, {&triton, 3}})->brief(), "sort.cuh:2");
  EXPECT_EQ(own_line({{&triton, 1}, {&installed, 2}})->brief(), "kernels.py:2");
}

// The mangled names are g++'s.
TEST(KernelNames, AnyPartThatFitsOneKernelWillDoAndAWholeNameWins) {
  Module module;
  for (const char* name : {"add", "add_bias", "_Z3mulPf", "_Z3mulPi", "_ZN2ns4scanIiLi4EEEvPT_", "_ZN2ns5scan2Ev",
                           "_Z4fillIfEvPT_", "_Z4fillIiEvPT_"}) {
    module.functions.push_back({.body = {.name = name}});
  }
  const auto resolve = [&](std::string_view name) { return resolve_kernel_name(std::span{&module, 1}, name); };
  EXPECT_EQ(resolve("add"), "add");
  EXPECT_EQ(resolve("bias"), "add_bias");
  EXPECT_EQ(resolve("mul(int*)"), "_Z3mulPi");
  EXPECT_EQ(resolve("mulPf"), "_Z3mulPf");
  EXPECT_EQ(resolve("fill<f"), "_Z4fillIfEvPT_");
  for (const char* name : {"scan", "ns::scan", "<int,4>", "void ns::scan<int, 4>(int*)"})
    EXPECT_EQ(resolve(name), "_ZN2ns4scanIiLi4EEEvPT_") << name;
  EXPECT_TRUE(test::fails_with([&] { resolve("mul"); }, "WS-CUBIN-005", {"\n  mul(float*) [_Z3mulPf]\n  mul(int*)"}));
  EXPECT_TRUE(test::fails_with([&] { resolve("ad"); }, "WS-CUBIN-005", {"several"}));
  EXPECT_TRUE(test::fails_with([&] { resolve("ns::scam"); }, "WS-CUBIN-005", {"no kernel"}));
  EXPECT_TRUE(test::fails_with([&] { resolve(""); }, "WS-CUBIN-005", {"no kernel"}));
}

TEST(KernelNames, ThatAreTooLongOrIntricateAreGivenInOutline) {
  for (const int arguments : {20, 500}) {
    std::string name = "_ZN7cutlass13device_kernelI";
    for (int i = 0; i < arguments; ++i) name += "4Tile";
    EXPECT_EQ(brief_name(name + "EEvv"), "cutlass::device_kernel<...>");
  }
  EXPECT_EQ(brief_name("_ZN34_INTERNAL_b6890154_4_a_cu_c6332b089atomicAddEPii"), "atomicAdd");
  EXPECT_EQ(brief_name("_Zebra"), "_Zebra");
}

}  // namespace
}  // namespace warpsmith::sass
