#include "alpha/gather.h"

#include <algorithm>

#include "alpha/build.h"
#include "alpha/errors.h"
#include "core/fail.h"

namespace warpsmith::alpha {
namespace {

constexpr std::uint32_t kFloatsPerThread = 4;
constexpr std::uint32_t kGatherRegisters = 24;

constexpr Contract kGatherContract{.name = "the gather",
                                   .instructions = 20,
                                   .wrong_count = errors::kAlphaGatherCount,
                                   .encoding_failed = errors::kAlphaGatherEncoding,
                                   .hashing_failed = errors::kAlphaGatherIdentity,
                                   .identity_invalid = errors::kAlphaGatherIdentity};

constexpr sass::Control kWaitForIndices{.stall = 7, .yield = false, .wait = 0b00011};
constexpr sass::Control kWaitForRow{.stall = 7, .yield = false, .wait = 0b11110};

void require_width(std::uint32_t width) {
  if (std::find(kGatherWidths.begin(), kGatherWidths.end(), width) != kGatherWidths.end()) return;
  fail(errors::kAlphaParameter, "the width is {}, but the gather's widths are {}", width, join(kGatherWidths));
}

void require_token(std::uint64_t token, std::uint32_t rows, std::string_view where) {
  if (token < rows) return;
  throw Rejection{errors::kAlphaTokenOutOfBounds, strf("token {} {} is past the table's {} rows", token, where, rows),
                  token};
}

std::uint32_t argument_offset(int ordinal) { return target().parameter_base + 8 * ordinal; }

}  // namespace

std::uint64_t gather_offset(std::uint64_t token, std::uint64_t channel, std::uint32_t width) {
  require_width(width);
  require_token(token, kVocabulary, strf("(channel {})", channel));
  if (channel >= width) {
    throw Rejection{errors::kAlphaChannelOutOfBounds,
                    strf("channel {} (token {}) is past the table's width of {}", channel, token, width), channel};
  }
  return sizeof(float) * (token * width + channel);
}

Program gather_program(std::uint32_t width) {
  require_width(width);
  ProgramWriter w;
  w.add(kSafe, "MOV R1, c[0x0][0x28]");
  w.add(set_barrier(0), "S2R R0, SR_TID.X");
  w.add(set_barrier(1), "S2R R4, SR_CTAID.Y");
  w.add(kWaitForIndices, "MOV R3, 0x4");

  // R6 is the thread's first channel, R10 the token's id, R20 the output's address and R14 the table's.
  w.add(kSafe, "IMAD R6, R0, 0x4, RZ");
  w.add(kSafe, "IMAD.WIDE.U32 R8, R4, R3, c[0x0][{:#x}]", argument_offset(kTokenIdsArgument));
  w.add(set_barrier(0), "LDG.E R10, [R8]");
  w.add(kSafe, "IMAD R18, R4, {:#x}, R6", width);
  w.add(kSafe, "IMAD.WIDE.U32 R20, R18, R3, c[0x0][{:#x}]", argument_offset(kOutputArgument));
  w.add(wait_barrier(0), "IMAD R12, R10, {:#x}, R6", width);
  w.add(kSafe, "IMAD.WIDE.U32 R14, R12, R3, c[0x0][{:#x}]", argument_offset(kEmbeddingArgument));

  for (std::uint32_t i = 0; i < kFloatsPerThread; ++i)
    w.add(set_barrier(1 + i), "LDG.E R{}, [R14+{:#x}]", 16 + i, 4 * i);
  for (std::uint32_t i = 0; i < kFloatsPerThread; ++i) {
    w.add(i == 0 ? kWaitForRow : kSafe, "STG.E [R20+{:#x}], R{}", 4 * i, 16 + i);
  }
  w.add(kSafe, "EXIT");
  return std::move(w).finish();
}

GatherPlan plan_gather(std::uint64_t tokens, std::uint32_t width) {
  if (tokens == 0) throw Rejection{errors::kAlphaNoTokens, "the gather is given no tokens, but needs at least one"};
  if (tokens > kMostTokens) {
    fail(errors::kAlphaTokenCount, "{} tokens would be the grid's y, which is at most {}; split them among launches",
         tokens, kMostTokens);
  }
  Program program = gather_program(width);
  require_count(program, kGatherContract);
  const GatherTelemetry telemetry{.expected_instructions = kGatherContract.instructions,
                                  .instructions = program.size(),
                                  .registers = kGatherRegisters,
                                  .tokens = static_cast<std::uint32_t>(tokens),
                                  .grid_y = static_cast<std::uint32_t>(tokens),
                                  .block_x = width / kFloatsPerThread,
                                  .width = width,
                                  .vocabulary = kVocabulary,
                                  .scalar_loads = kFloatsPerThread,
                                  .scalar_stores = kFloatsPerThread};
  return {std::move(program), telemetry};
}

GatherImage build_gather(const GatherPlan& plan, const Hasher& hasher) {
  GatherImage built{build_image(plan.program, kGatherContract, hasher), plan.telemetry};
  const EncodingTelemetry& encoding = built.image.encoding;
  built.telemetry.instructions = encoding.instructions;
  built.telemetry.encoded_bytes = encoding.bytes;
  built.telemetry.encoded_fields = encoding.fields;
  built.telemetry.encoded_bits = encoding.bits;
  return built;
}

GatherLaunch plan_gather_launch(const GatherPlan& plan, std::span<const std::uint32_t> ids,
                                const std::array<std::uint64_t, kGatherArguments>& pointers, std::uint32_t bank_base,
                                std::uint32_t rows) {
  if (ids.size() != plan.telemetry.tokens) {
    fail(errors::kAlphaTokenCount, "there are {} ids, but the plan is for {} tokens", ids.size(),
         plan.telemetry.tokens);
  }
  rows = std::min(rows, kVocabulary);
  const auto wild = std::find_if(ids.begin(), ids.end(), [&](std::uint32_t id) { return id >= rows; });
  if (wild != ids.end()) require_token(*wild, rows, strf("at position {}", wild - ids.begin()));

  GatherLaunch launch{.shape = {.grid = {1, plan.telemetry.grid_y}, .block = {plan.telemetry.block_x}}};
  for (int ordinal = 0; ordinal < kGatherArguments; ++ordinal) {
    launch.patches[ordinal] = {ordinal, std::uint64_t{bank_base} + argument_offset(ordinal), pointers[ordinal]};
  }
  return launch;
}

sass::Kernel gather_kernel(std::uint32_t width) {
  return runnable(strf("alpha_gather{}", width), gather_program(width), kGatherArguments, width / kFloatsPerThread, 0);
}

}  // namespace warpsmith::alpha
