// What the Alpha programs share: a program, its image with identity and telemetry, and the error that refuses one.
// They are sm_86 code, kept instruction for instruction; docs/reference/alpha.md says where we had to choose or repair.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/error.h"
#include "core/file.h"
#include "sass/isa/instruction.h"
#include "sass/isa/target.h"

namespace warpsmith::alpha {

using Program = std::vector<sass::Instruction>;

const sass::Target& target();

struct EncodingTelemetry {
  std::uint64_t instructions = 0;
  std::uint64_t bytes = 0;
  std::uint64_t fields = 0;  // That the encoder wrote.
  std::uint64_t bits = 0;    // Their total width.
  int highest = 0;           // The top bit of any of them.
};

struct HashTelemetry {
  std::uint64_t bytes = 0;
  std::uint64_t blocks = 0;  // Of 64 bytes, SHA-256's padding included.
};

struct Image {
  Bytes bytes;  // Bare instruction words.
  std::string sha256;
  EncodingTelemetry encoding;
  HashTelemetry hash;
};

// Gives the identity of an image, or nothing if it fails.
using Hasher = std::function<std::optional<std::string>(std::span<const std::byte>)>;
std::optional<std::string> sha256_hex(std::span<const std::byte> bytes);

// The error for every ALPHA-SM86 code.
class Rejection : public Error {
 public:
  Rejection(const ErrorCode& code, const std::string& message, std::uint64_t ordinal = 0, std::string_view cause = {})
      : Error(code, message), ordinal_(ordinal), cause_(cause) {}

  // The token or channel out of bounds, the wrong instruction count, or the instruction that did not encode. Else 0.
  std::uint64_t ordinal() const { return ordinal_; }

  // The encoder's own code, if it was the encoder that failed.
  std::string_view cause() const { return cause_; }

 private:
  std::uint64_t ordinal_;
  std::string_view cause_;  // Codes are constants, so this never dangles.
};

}  // namespace warpsmith::alpha
