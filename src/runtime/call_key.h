// A call's operands, in a form that takes nanoseconds to make and to compare. Two calls with the same words differ only
// in their addresses, in which constants they have, and in numbers that serve as no length. So they pass the same
// checks and lead to the same launches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <utility>

#include "core/fail.h"
#include "runtime/input.h"

namespace warpsmith::runtime {

// Another library's tensor on the host, as it describes it. The address is a multiple of the element's size.
struct Elements {
  std::byte* data = nullptr;
  DType dtype = DType::kF32;
  std::span<const std::int64_t> shape;
  const std::int64_t* strides = nullptr;
  int stride_shift = 0;  // What turns the strides into counts of elements.
};

class CallKey {
 public:
  struct Operand {
    std::byte* data = nullptr;
    const Input* input = nullptr;  // If it was added as one.
    std::size_t first_word = 0;
  };

  // It gives nothing back to the arena.
  CallKey(std::size_t inputs, std::size_t outputs, std::pmr::memory_resource& arena);
  CallKey(const CallKey&) = delete;
  CallKey& operator=(const CallKey&) = delete;

  // Each of the program's inputs is added in turn, and then each of its outputs. An Input must outlive the key.
  void add(const Elements& elements) { add(elements, Kind::kTensor, nullptr); }
  void add(const Tensor& tensor);
  void add(const Input& input);
  void add_new_output() {
    begin({}, {Kind::kNew}, 0);
    ++new_outputs_;
  }

  // Ends the key with what else a plan depends on, and with the value of each whole number if `has_lengths`. False if
  // the words cannot stand for the call, since a tensor is on a GPU or outputs overlap in an intricate way.
  bool finish(std::span<const std::int64_t> settings, bool has_lengths);

  std::span<const std::int64_t> words() const { return {words_, word_count_}; }
  std::uint64_t hash() const { return hash_; }  // Zero unless `finish` gave true.
  bool has_lengths() const { return has_lengths_; }

  std::span<const Operand> operands() const { return {operands_, operand_count_}; }
  bool is_new(std::size_t output) const { return kind_of(operands_[inputs_ + output]) == Kind::kNew; }
  void place(std::size_t new_output, std::byte* data) { operands_[inputs_ + new_output].data = data; }

  // Of an operand that was added as Elements.
  Tensor view(std::size_t operand) const;

 private:
  enum class Kind : std::uint8_t { kTensor, kConstant, kNumber, kNew };

  // What an operand's first word holds.
  struct Heading {
    Kind kind;
    std::size_t type_code = 0;  // One more than its type, if it has one.
    std::size_t detail = 0;     // Such as its rank.
  };

  // Both give room for `count` more words.
  std::int64_t* extend(std::size_t count) {
    if (word_count_ + count > word_room_) grow(word_count_ + count);
    return words_ + std::exchange(word_count_, word_count_ + count);
  }
  std::int64_t* begin(const Operand& operand, Heading heading, std::size_t count) {
    WS_CHECK(operand_count_ < operand_room_);
    operands_[operand_count_++] = {operand.data, operand.input, word_count_};
    std::int64_t* first = extend(1 + count);
    *first = static_cast<std::int64_t>(heading.detail << 16 | heading.type_code << 8 |
                                       static_cast<std::size_t>(heading.kind));
    return first + 1;
  }
  void grow(std::size_t least);

  void add(const Elements& elements, Kind kind, const Input* input) {
    const std::size_t rank = elements.shape.size();
    const int shift = elements.stride_shift;
    std::int64_t* words =
        begin({elements.data, input}, {kind, static_cast<std::size_t>(elements.dtype) + 1, rank}, 2 * rank);
    for (std::size_t axis = 0; axis < rank; ++axis) {
      words[axis] = elements.shape[axis];
      words[rank + axis] = elements.strides[axis] >> shift;
    }
  }
  void add(const Tensor& tensor, Kind kind, const Input* input);
  Kind kind_of(const Operand& operand) const { return static_cast<Kind>(words_[operand.first_word] & 0xff); }
  Elements elements_of(const Operand& operand) const;
  bool add_routes();

  std::size_t inputs_;
  std::pmr::memory_resource& arena_;

  // Two vectors here would take a tenth of a small call's time.
  std::size_t operand_room_;
  std::size_t operand_count_ = 0;
  std::size_t word_room_;
  std::size_t word_count_ = 0;
  Operand* operands_;
  std::int64_t* words_;

  std::size_t new_outputs_ = 0;
  std::uint64_t hash_ = 0;
  bool has_lengths_ = false;
  bool is_on_host_ = true;
};

}  // namespace warpsmith::runtime
