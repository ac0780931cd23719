#include "runtime/call_key.h"

#include <algorithm>
#include <bit>

#include "runtime/constant_store.h"

namespace warpsmith::runtime {
namespace {

// As Tensor::footprint, for lengths that nobody has checked yet.
struct AddressRange {
  AddressRange() = default;
  explicit AddressRange(const Elements& elements) {
    const std::uintptr_t size = size_of(elements.dtype);
    std::uintptr_t low = std::bit_cast<std::uintptr_t>(elements.data), high = low + size;
    for (std::size_t axis = 0; axis < elements.shape.size(); ++axis) {
      if (elements.shape[axis] == 0) return;
      (elements.strides[axis] < 0 ? low : high) += size * (elements.shape[axis] - 1) * elements.strides[axis];
    }
    begin = low;
    end = high;
  }

  bool meets(const AddressRange& other) const { return begin < other.end && other.begin < end; }

  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
};

}  // namespace

CallKey::CallKey(std::size_t inputs, std::size_t outputs, std::pmr::memory_resource& arena)
    : inputs_{inputs},
      arena_{arena},
      operand_room_{inputs + outputs},
      word_room_{8 + 10 * operand_room_},
      operands_{static_cast<Operand*>(arena.allocate(operand_room_ * sizeof(Operand) + word_room_ * sizeof *words_))},
      words_{reinterpret_cast<std::int64_t*>(operands_ + operand_room_)} {}

void CallKey::grow(std::size_t least) {
  word_room_ = 2 * least;
  auto* larger = static_cast<std::int64_t*>(arena_.allocate(word_room_ * sizeof *words_));
  std::copy_n(words_, word_count_, larger);
  words_ = larger;
}

inline Elements CallKey::elements_of(const Operand& operand) const {
  const std::int64_t* first = &words_[operand.first_word];
  const auto rank = static_cast<std::size_t>(*first >> 16);
  return {operand.data, static_cast<DType>((*first >> 8 & 0xff) - 1), {first + 1, rank}, first + 1 + rank};
}

inline void CallKey::add(const Tensor& tensor, Kind kind, const Input* input) {
  is_on_host_ = is_on_host_ && tensor.place() == Place::kHost;
  add(Elements{tensor.data(), tensor.dtype(), tensor.shape(), tensor.strides().data()}, kind, input);
}

void CallKey::add(const Tensor& tensor) { add(tensor, Kind::kTensor, nullptr); }

void CallKey::add(const Input& input) {
  if (const auto* tensor = std::get_if<Tensor>(&input)) return add(*tensor, Kind::kTensor, &input);
  if (const auto* constant = std::get_if<Constant>(&input))
    return add(constant->store().layout(), Kind::kConstant, &input);
  const auto& number = std::get<Number>(input);
  const std::optional<DType> type = number.own_type();
  begin({.input = &input},
        {Kind::kNumber, type ? static_cast<std::size_t>(*type) + 1 : 0, number.is_integer() ? 1U : 0U}, 0);
}

// An output that was given may start where one input tensor does, and must be clear of everything else. The words then
// say all that there is to know of their overlap.
bool CallKey::add_routes() {
  constexpr std::size_t kMostPairs = 4096;  // Past this, sorting them as a first call does is quicker.
  const std::size_t given = operand_count_ - inputs_ - new_outputs_;
  if (given * operand_count_ > kMostPairs) return false;
  auto* ranges = static_cast<AddressRange*>(arena_.allocate(operand_count_ * sizeof(AddressRange)));
  for (std::size_t index = 0; index < operand_count_; ++index)
    ranges[index] = operands_[index].data != nullptr ? AddressRange{elements_of(operands_[index])} : AddressRange{};
  for (std::size_t output = inputs_; output < operand_count_; ++output) {
    std::int64_t route = -1;
    for (std::size_t other = 0; other < output; ++other) {
      if (!ranges[output].meets(ranges[other])) continue;
      const bool is_input_tensor = other < inputs_ && kind_of(operands_[other]) == Kind::kTensor;
      if (route >= 0 || !is_input_tensor || operands_[other].data != operands_[output].data) return false;
      route = static_cast<std::int64_t>(other);
    }
    *extend(1) = route;
  }
  return true;
}

bool CallKey::finish(std::span<const std::int64_t> settings, bool has_lengths) {
  const bool has_given_outputs = operand_count_ > inputs_ + new_outputs_;
  if (!is_on_host_ || (has_given_outputs && !add_routes())) return false;
  for (const std::int64_t setting : settings) *extend(1) = setting;
  has_lengths_ = has_lengths;
  for (std::size_t input = 0; has_lengths && input < inputs_; ++input) {
    if (kind_of(operands_[input]) != Kind::kNumber) continue;
    const std::optional<std::int64_t> whole = std::get<Number>(*operands_[input].input).whole();
    *extend(1) = whole ? 1 : 0;
    *extend(1) = whole.value_or(0);
  }
  // Each word has a multiplier of its own, so that no product waits for another.
  constexpr std::uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;
  std::uint64_t hash = 0;
  std::uint64_t multiplier = kGoldenRatio;
  for (const std::int64_t word : words()) {
    hash += static_cast<std::uint64_t>(word) * multiplier;
    multiplier = std::rotl(multiplier, 13);
  }
  hash_ = hash | std::uint64_t{1} << 63;
  return true;
}

Tensor CallKey::view(std::size_t operand) const {
  const auto [data, dtype, shape, strides, shift] = elements_of(operands_[operand]);
  return Tensor::view(data, dtype, Shape(shape.begin(), shape.end()), Strides(strides, strides + shape.size()));
}

}  // namespace warpsmith::runtime
