// What lasts from one launch to the next, and the parts of the driver's routines that need no kernel.
#include "sass/emulator/loaded_module.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstring>
#include <map>
#include <random>

#include "core/format.h"
#include "sass/cubin/module.h"
#include "sass/emulator/fault.h"
#include "sass/emulator/heap.h"
#include "sass/emulator/printf_format.h"
#include "support/expect.h"
#include "support/tools.h"

namespace warpsmith::test {
namespace {

constexpr std::string_view kWorld = R"(
    #include <cstdio>
    __constant__ int scale = 1;
    struct Thing { __device__ virtual int size() const { return 0; } };
    struct Box : Thing { int side = 7; __device__ int size() const override { return scale * side; } };
    __device__ Thing* world;
    extern "C" __global__ void create() { world = new Box; }
    extern "C" __global__ void show() { printf("%d;", world->size()); }
    extern "C" __global__ void destroy() { free(world); }
)";

TEST(LoadedModule, KernelsShareItsVariablesItsFunctionsAndItsHeap) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const Scratch scratch;
  write_file(scratch.path("world.cu"), kWorld);
  for (const char* flag : {"-G", "-lineinfo"}) {
    run_tool(Tool::kNvcc, {flag, "-cubin", "-arch=sm_90", scratch.path("world.cu"), "-o", scratch.path("a.cubin")});
    const sass::Module module = sass::read_modules(read_file(scratch.path("a.cubin")).bytes).at(0);
    const emulator::LoadedModule loaded{sass::data_of(module)};
    std::string printed;
    const auto launch = [&](std::string_view name) {
      const auto function = std::ranges::find(module.functions, name, [](const auto& f) { return f.body.name; });
      emulator::Executable{sass::link(module, *function), loaded}.launch(
          {}, {}, {}, {.print = [&](std::string_view text) { printed += text; }});
    };
    launch("create");
    launch("show");
    const int scale = 6;
    std::memcpy(loaded.variable("scale").value_or(emulator::Region{}).bytes.data(), &scale, sizeof scale);
    launch("show");
    EXPECT_EQ(printed, "7;42;");
    launch("destroy");
    EXPECT_TRUE(fails_with([&] { launch("show"); }, "WS-EMU-010", {"has been freed"}));
    EXPECT_FALSE(loaded.variable("absent"));
  }
}

TEST(Heap, BlocksAreAlignedAndApartAndFitWheneverThereIsRoom) {
  constexpr std::uint64_t kBytes = 1 << 14;
  emulator::Heap heap{kBytes};
  const auto arena = reinterpret_cast<std::uintptr_t>(heap.arena(true).bytes.data());
  std::map<std::uint64_t, std::uint64_t> live;
  std::uint64_t used = 0;
  std::mt19937 random{19};
  for (int step = 0; step < 20'000; ++step) {
    const std::uint64_t size = 16 * (1 + random() % 16);
    const std::uint64_t alignment = 1U << random() % 8;
    const std::uint64_t address = heap.allocate(size, alignment).address;
    ASSERT_EQ(address != 0, used + size <= kBytes);
    if (address != 0) {
      ASSERT_EQ(address % std::max<std::uint64_t>(alignment, 16), 0);
      ASSERT_TRUE(address >= arena && address + size <= arena + heap.arena(true).bytes.size());
      const auto after = live.lower_bound(address);
      ASSERT_TRUE(after == live.end() || address + size < after->first);
      ASSERT_TRUE(after == live.begin() || std::prev(after)->first + std::prev(after)->second < address);
      ASSERT_TRUE(heap.holds(address, size) && !heap.holds(address + size, 1) && !heap.holds(address - 1, 1));
      live[address] = size;
      used += size;
    }
    if (random() % 8 < 2) continue;
    const auto victim = std::next(live.begin(), static_cast<std::ptrdiff_t>(random() % live.size()));
    ASSERT_TRUE(heap.release(victim->first));
    ASSERT_FALSE(heap.release(victim->first) || heap.holds(victim->first, 1));
    used -= victim->second;
    live.erase(victim);
  }
}

emulator::Printed printed_by(std::string_view format, const void* arguments) {
  const auto read = [](std::uint64_t address, std::uint32_t size) {
    std::uint64_t value = 0;
    std::memcpy(&value, reinterpret_cast<const void*>(address), size);
    return value;
  };
  return emulator::format_printf(format, reinterpret_cast<std::uintptr_t>(arguments), read, 0);
}

TEST(Printf, RandomFormatsPrintAsTheCLibrarysDo) {
  std::mt19937_64 random{19};
  const auto any_of = [&](std::initializer_list<const char*> all) { return all.begin()[random() % all.size()]; };
  const auto start = [&] {
    return strf("%{}{}{}", any_of({"", "-", "+", " ", "0", "-+"}), any_of({"", "3", "24"}), any_of({"", ".", ".7"}));
  };
  for (int trial = 0; trial < 2000; ++trial) {
    const struct {
      int width;
      int narrow;
      int plain;
      std::uint64_t wide;
      double real;
      const char* text;
    } given{static_cast<int>(random() % 21) - 10, static_cast<int>(random()),
            static_cast<int>(random()),           random(),
            std::bit_cast<double>(random()),      "some text"};
    const std::string format = strf("%*{}{} %% {}{}|{}{}{}|{}{}|{}s", any_of({"h", "hh", ""}), any_of({"d", "x"}),
                                    start(), any_of({"d", "i", "u", "o", "X"}), start(), any_of({"l", "ll", "z"}),
                                    any_of({"d", "u", "x"}), start(), any_of({"f", "e", "G", "a"}), start());
    std::array<char, 1024> expected{};
    std::snprintf(expected.data(), expected.size(), format.c_str(), given.width, given.narrow, given.plain, given.wide,
                  given.real, given.text);
    ASSERT_EQ(printed_by(format, &given).text, expected.data()) << format;
  }
}

TEST(Printf, WhatCudaDoesNotConvertIsPrintedAsItIsAndWhatCannotBePrintedIsAFault) {
  const std::array<int, 33> zeros{};
  std::string format;
  for (std::size_t i = 0; i < zeros.size(); ++i) format += "%d";
  EXPECT_EQ(printed_by(format, zeros.data()).text, std::string(32, '0') + "%d");
  EXPECT_EQ(printed_by("%y 100%", nullptr).text, "%y 100%");
  EXPECT_THROW(printed_by("%d", nullptr), emulator::LaneFault);
  EXPECT_THROW(printed_by("%n", zeros.data()), emulator::LaneFault);
  EXPECT_THROW(printed_by("%99999999999999999999d", zeros.data()), emulator::LaneFault);
}

}  // namespace
}  // namespace warpsmith::test
