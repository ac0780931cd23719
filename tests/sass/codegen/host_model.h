// What a random program means, in plain C++: all the threads of a block in step, under a mask.
//
// The builder promises nothing of a NaN's bits, so a program makes them all ones wherever it could show them.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>

#include "random_program.h"

namespace warpsmith::test {

// Cell c of thread t is the two words from 2 * (c * kProgramThreads + t).
using Cells = std::vector<std::uint64_t>;

template <typename T>
T from_bits(std::uint64_t bits) {
  T value{};
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <typename T>
std::uint64_t to_bits(T value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

// Calls `visit` with `bits` as the C++ type that stands for `type`.
template <typename Visit>
std::uint64_t with_host_type(Type type, std::uint64_t bits, Visit visit) {
  switch (type) {
    case Type::kF32:
      return visit(from_bits<float>(bits));
    case Type::kF64:
      return visit(from_bits<double>(bits));
    case Type::kI32:
      return visit(from_bits<std::int32_t>(bits));
    case Type::kI64:
      return visit(from_bits<std::int64_t>(bits));
    case Type::kU64:
      return visit(bits);
    default:
      return visit(from_bits<std::uint32_t>(bits));
  }
}

template <typename T>
std::uint64_t host_float_operation(Action action, T x, T y, T z) {
  if (action == Action::kMinimum || action == Action::kMaximum) {
    if (std::isnan(x) || std::isnan(y)) return to_bits(x + y);
    const bool x_is_less = x < y || (x == y && std::signbit(x));
    return to_bits(x_is_less == (action == Action::kMinimum) ? x : y);
  }
  switch (action) {
    case Action::kAdd:
      return to_bits(x + y);
    case Action::kSubtract:
      return to_bits(x - y);
    case Action::kMultiply:
      return to_bits(x * y);
    case Action::kNegate:
      return to_bits(-x);
    case Action::kAbs:
      return to_bits(std::abs(x));
    default:
      return to_bits(std::fma(x, y, z));
  }
}

// The caller drops the bits above the result's type.
template <typename T>
std::uint64_t host_integer_operation(Action action, T x, T y) {
  const auto a = static_cast<std::uint64_t>(x);
  const auto b = static_cast<std::uint64_t>(y);
  switch (action) {
    case Action::kAdd:
      return a + b;
    case Action::kSubtract:
      return a - b;
    case Action::kMultiply:
    case Action::kMulWide:
      return a * b;
    case Action::kMulHigh:
      return a * b >> 32;
    case Action::kMinimum:
      return std::min(x, y);
    case Action::kMaximum:
      return std::max(x, y);
    case Action::kNegate:
      return -a;
    case Action::kAbs:
      return x < T{} ? -a : a;
    case Action::kAnd:
      return a & b;
    case Action::kOr:
      return a | b;
    case Action::kXor:
      return a ^ b;
    case Action::kNot:
      return ~a;
    case Action::kShiftLeft:
      return a << b;
    case Action::kShiftRight:
      return x >> b;
    case Action::kDivide:
      return a / b;
    case Action::kRemainder:
      return a % b;
    case Action::kHighWord:
      return a >> 32;
    case Action::kJoinWords:
      return b << 32 | a;
    default:
      return a;
  }
}

template <typename To, typename From>
std::uint64_t host_convert(From x) {
  if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    if (std::isnan(x)) return 0;
    if (x >= static_cast<From>(std::numeric_limits<To>::max())) return to_bits(std::numeric_limits<To>::max());
    if (x <= static_cast<From>(std::numeric_limits<To>::min())) return to_bits(std::numeric_limits<To>::min());
  }
  return to_bits(static_cast<To>(x));
}

class HostModel {
 public:
  HostModel(const RandomProgram& program, const Cells& inputs, std::span<const std::uint64_t> parameters)
      : program_{program},
        inputs_{inputs},
        parameters_{parameters},
        values_(program.types.size()),
        outputs_(2 * static_cast<std::size_t>(program.outputs) * kProgramThreads) {}

  Cells run() && {
    run(program_.statements, alive_);
    return std::move(outputs_);
  }

 private:
  using Mask = std::uint64_t;
  using Lanes = std::array<std::uint64_t, kProgramThreads>;

  std::uint64_t operand(const Statement& s, int i, int thread) const {
    return s.operands[i] < 0 ? 0 : values_[s.operands[i]][thread];
  }

  Mask above(int value, std::uint64_t floor = 0) const {
    Mask mask = 0;
    for (int t = 0; t < kProgramThreads; ++t) mask |= static_cast<Mask>(value < 0 || values_[value][t] > floor) << t;
    return mask;
  }

  static std::uint64_t shown(Type type, std::uint64_t bits) {
    return with_host_type(type, bits, [&](auto x) { return std::isnan(x) ? ~std::uint64_t{0} : bits; });
  }

  // Gives the threads that did not break.
  Mask run(const std::vector<Statement>& statements, Mask mask) {
    for (const Statement& s : statements) {
      mask &= alive_;
      if (s.action == Action::kIf) {
        const Mask taken = above(s.operands[0]);
        run(s.body, mask & taken);
        run(s.otherwise, mask & ~taken);
      } else if (s.action == Action::kLoop) {
        Mask looping = mask;
        for (int turn = 0; turn < 3; ++turn) looping = run(s.body, looping & above(s.operands[0], turn));
      } else if (s.action == Action::kBreak) {
        mask &= ~above(s.operands[0]);
      } else if (s.action == Action::kExit) {
        alive_ &= ~(mask & above(s.operands[0]));
      } else {
        for (Mask left = mask; left != 0; left &= left - 1) perform(s, std::countr_zero(left));
      }
    }
    return mask;
  }

  void perform(const Statement& s, int t) {
    const int width = codegen::bits_of(s.type);
    const bool guarded_out = s.guard >= 0 && values_[s.guard][t] == 0;
    const auto word = [&](int i) { return 2 * (s.literal * kProgramThreads + t) + i * width / 64; };
    const std::uint64_t ones = ~std::uint64_t{0} >> (64 - width);
    for (int i = 0; i < s.count; ++i) {
      const int shift = i * width % 64;
      if (s.action == Action::kWrite) {
        values_[s.operands[0]][t] = operand(s, 1, t);
      } else if (s.action == Action::kLoad) {
        values_[s.result + i][t] = guarded_out ? 0 : inputs_[word(i)] >> shift & ones;
      } else if (s.action != Action::kStore) {
        values_[s.result][t] = evaluate(s, t) & ones;
      } else if (!guarded_out) {
        outputs_[word(i)] = (outputs_[word(i)] & ~(ones << shift)) | (shown(s.type, operand(s, i, t)) & ones) << shift;
      }
    }
  }

  std::uint64_t shuffled(const Statement& s, int t) const {
    const int lane = t % 32;
    const auto n = static_cast<int>(operand(s, 1, t));
    const int source = std::array{n, lane - n, lane + n, lane ^ n}[s.literal];
    return operand(s, 0, source < 0 || source > 31 ? t : t - lane + source);
  }

  std::uint64_t evaluate(const Statement& s, int t) const {
    const std::uint64_t a = operand(s, 0, t);
    const std::uint64_t b = operand(s, 1, t);
    const auto ballot = [&] { return static_cast<std::uint32_t>(above(s.operands[0]) >> (t / 32 * 32)); };
    switch (s.action) {
      case Action::kConstant:
        return s.literal;
      case Action::kParameter:
        return parameters_[s.literal];
      case Action::kThreadIndex:
        return t;
      case Action::kRead:
      case Action::kDeclare:
        return a;
      case Action::kSelect:
        return a != 0 ? b : operand(s, 2, t);
      case Action::kBitCast:
        return shown(program_.types[s.operands[0]], a);
      case Action::kShuffle:
        return shuffled(s, t);
      case Action::kExchange:
        return operand(s, 0, t ^ static_cast<int>(s.literal));
      case Action::kBallot:
        return ballot();
      case Action::kAny:
        return ballot() != 0 ? 1 : 0;
      case Action::kAll:
        return ~ballot() == 0 ? 1 : 0;
      case Action::kPermute: {
        std::uint64_t result = 0;
        for (int i = 0; i < 4; ++i) result |= ((b << 32 | a) >> 8 * (s.literal >> 4 * i & 7) & 0xFF) << 8 * i;
        return result;
      }
      default:
        return arithmetic(s, a, b, operand(s, 2, t));
    }
  }

  std::uint64_t arithmetic(const Statement& s, std::uint64_t a, std::uint64_t b, std::uint64_t c) const {
    return with_host_type(program_.types[s.operands[0]], a, [&](auto x) -> std::uint64_t {
      using T = decltype(x);
      const T y = from_bits<T>(b);
      if (s.action == Action::kCompare) return std::array{x < y, x <= y, y < x, x >= y, x == y, x != y}[s.literal];
      if (s.action == Action::kConvert) {
        return with_host_type(s.type, 0, [&](auto to) { return host_convert<decltype(to)>(x); });
      }
      if constexpr (std::is_floating_point_v<T>) {
        return host_float_operation(s.action, x, y, from_bits<T>(c));
      } else {
        return host_integer_operation(s.action, x, y);
      }
    });
  }

  const RandomProgram& program_;
  const Cells& inputs_;
  std::span<const std::uint64_t> parameters_;
  std::vector<Lanes> values_;
  Cells outputs_;
  Mask alive_ = ~Mask{0};
};

}  // namespace warpsmith::test
