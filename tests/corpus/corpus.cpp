#include "corpus/corpus.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "core/format.h"
#include "corpus/cases/case_list.h"

namespace warpsmith::corpus {
namespace {

struct Topic {
  const char* name;
  void (*add_cases)(CaseList);
};

constexpr std::array<Topic, 8> kTopics{{{"arithmetic", add_arithmetic_cases},
                                        {"control", add_control_cases},
                                        {"cub", add_cub_cases},
                                        {"elementwise", add_elementwise_cases},
                                        {"halves", add_halves_cases},
                                        {"memory", add_memory_cases},
                                        {"products", add_products_cases},
                                        {"warp", add_warp_cases}}};

U64 bits_at(const Tensor& tensor, I64 index) {
  const std::size_t size = size_of(tensor.dtype());
  U64 bits = 0;
  std::memcpy(&bits, tensor.data() + index * size, size);
  return bits;
}

double real_of(DType type, U64 bits) {
  if (type == DType::kF64) return std::bit_cast<double>(bits);
  if (type == DType::kF32) return std::bit_cast<float>(static_cast<U32>(bits));
  return from_16_bits(type, bits);
}

bool agrees(DType type, U64 actual_bits, U64 right_bits, const Tolerance& tolerance) {
  if (actual_bits == right_bits) return true;
  if (!is_float(type)) return false;
  const double actual = real_of(type, actual_bits);
  const double right = real_of(type, right_bits);
  if (std::isnan(right)) return std::isnan(actual);
  if (std::isinf(right) || (tolerance.absolute == 0 && tolerance.relative == 0)) return false;
  return std::abs(actual - right) <= tolerance.absolute + tolerance.relative * std::abs(right);
}

std::string element_text(DType type, U64 bits) {
  return is_float(type) ? strf("{} ({:#x})", real_of(type, bits), bits) : strf("{:#x}", bits);
}

}  // namespace

std::string cubin_path(std::string_view topic, std::string_view target, Abi abi) {
  return strf("{}/{}.{}.abi{}.cubin", CORPUS_FOLDER, topic, target, static_cast<int>(abi));
}

std::vector<std::string> cubin_paths(std::string_view target, Abi abi) {
  std::vector<std::string> paths;
  if (abi == Abi::k7 && target.starts_with("sm_1")) return paths;
  paths.reserve(kTopics.size());
  for (const Topic& topic : kTopics) paths.push_back(cubin_path(topic.name, target, abi));
  return paths;
}

std::vector<std::string> tile_cubin_paths(std::string_view target) {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator{CORPUS_FOLDER "/tiles"}) {
    std::string path = entry.path();
    if (path.ends_with(strf(".{}.cubin", target)) || path.ends_with(strf(".{}a.cubin", target))) {
      paths.push_back(std::move(path));
    }
  }
  std::ranges::sort(paths);
  return paths;
}

Arguments Case::arguments() const {
  Arguments copies = initial;
  for (Tensor& copy : copies) copy = copy.clone();
  return copies;
}

std::string Case::mismatch(const Arguments& after_launch) const {
  const Arguments expected = arguments();
  reference(expected);
  for (std::size_t argument = 0; argument < expected.size(); ++argument) {
    const DType type = expected[argument].dtype();
    for (I64 i = 0; i < expected[argument].size(); ++i) {
      const U64 actual = bits_at(after_launch.at(argument), i);
      const U64 right = bits_at(expected[argument], i);
      if (agrees(type, actual, right, tolerance)) continue;
      return strf("{}: element {} of argument {} is {}, but should be {}", kernel, i, argument,
                  element_text(type, actual), element_text(type, right));
    }
  }
  return {};
}

const std::vector<Case>& cases() {
  static const std::vector<Case> all = [] {
    std::vector<Case> made;
    for (const Topic& topic : kTopics) topic.add_cases(CaseList{made, topic.name});
    return made;
  }();
  return all;
}

const Case& case_named(std::string_view kernel) {
  for (const Case& candidate : cases()) {
    if (candidate.kernel == kernel) return candidate;
  }
  throw std::out_of_range{strf("the corpus has no kernel called {}", kernel)};
}

}  // namespace warpsmith::corpus
