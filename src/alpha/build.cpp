#include "alpha/build.h"

#include "core/fail.h"
#include "core/sha256.h"
#include "sass/isa/encoding.h"
#include "sass/isa/resources.h"
#include "sass/isa/syntax.h"

namespace warpsmith::alpha {
namespace {

constexpr std::size_t kIdentityLength = 64;

// SHA-256 ends a message with a one bit and a 64-bit length, and pads that to whole blocks.
constexpr std::uint64_t hash_blocks(std::uint64_t bytes) { return (bytes + 1 + 8 + 63) / 64; }

Image encode_program(const Program& program, const Contract& contract) {
  Image image;
  sass::EncoderTelemetry written;
  for (std::size_t i = 0; i < program.size(); ++i) {
    try {
      const sass::Word word = sass::encode(target(), program[i], written);
      const auto bytes = std::as_bytes(std::span{&word, 1});
      image.bytes.insert(image.bytes.end(), bytes.begin(), bytes.end());
    } catch (const Error& error) {
      throw Rejection{
          contract.encoding_failed,
          strf("instruction {} of {} cannot be encoded ({}): {}", i, contract.name, error.code(), error.message()), i,
          error.code()};
    }
  }
  image.encoding = {program.size(), image.bytes.size(), written.fields, written.bits, written.highest_bit};
  return image;
}

}  // namespace

const sass::Target& target() { return sass::target_named("sm_86"); }

std::optional<std::string> sha256_hex(std::span<const std::byte> bytes) { return to_hex(sha256(bytes)); }

sass::Instruction instruction_from(std::string_view text) { return sass::parse(target(), text).instruction; }

void ProgramWriter::add(const sass::Control& control, sass::Instruction instruction) {
  instruction.control = control;
  // ptxas never yields after a barrier or a memory access, and a stall without a yield is at most 11.
  if (control.yield && sass::never_yields(instruction.opcode)) {
    instruction.control.yield = false;
    instruction.control.stall = sass::kMaxStallWithoutYield;
  }
  program_.push_back(instruction);
}

void require_count(const Program& program, const Contract& contract) {
  if (program.size() == contract.instructions) return;
  throw Rejection{
      contract.wrong_count,
      strf("{} has {} instructions, but must have {}", contract.name, program.size(), contract.instructions),
      program.size()};
}

Image build_image(const Program& program, const Contract& contract, const Hasher& hasher) {
  require_count(program, contract);
  Image image = encode_program(program, contract);
  const std::optional<std::string> identity = hasher ? hasher(image.bytes) : std::nullopt;
  if (!identity) throw Rejection{contract.hashing_failed, strf("the image of {} could not be hashed", contract.name)};
  if (identity->size() != kIdentityLength) {
    throw Rejection{contract.identity_invalid, strf("the identity of {} has {} characters, but must have {}",
                                                    contract.name, identity->size(), kIdentityLength)};
  }
  image.sha256 = *identity;
  image.hash = {image.bytes.size(), hash_blocks(image.bytes.size())};
  return image;
}

Image build_image(const Program& program) { return build_image(program, {.instructions = program.size()}, sha256_hex); }

sass::Kernel runnable(std::string name, const Program& program, int pointers, std::uint32_t threads,
                      std::uint32_t shared_bytes) {
  sass::Kernel kernel{.name = std::move(name),
                      .target = &target(),
                      .parameter_base = target().parameter_base,
                      .shared_bytes = shared_bytes,
                      .required_block = Dim3{threads}};
  for (std::uint32_t ordinal = 0; ordinal < static_cast<std::uint32_t>(pointers); ++ordinal) {
    kernel.parameters.push_back({.offset = 8 * ordinal, .size = 8});
  }
  for (const sass::Instruction& instruction : program) kernel.code.push_back(sass::encode(target(), instruction));
  const sass::Resources used = sass::resources_of(target(), kernel.code);
  kernel.registers = used.registers;
  kernel.barriers = used.barriers;
  return kernel;
}

}  // namespace warpsmith::alpha
