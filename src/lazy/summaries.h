// A *summary* is a pending value that is far smaller than an array that it reads, as a sum or a probe is. A loop that
// keeps one from each step would keep every step's array too, so those that alone hold such memory are computed.
#pragma once

#include <memory>
#include <vector>

#include "lazy/evaluator.h"

namespace warpsmith::lazy {

// Whether a value is worth computing just to let go of so many bytes.
bool is_far_smaller(const Node& value, std::int64_t bytes);

class Summaries {
 public:
  // `source_bytes` is the size of the largest storage that it reads. Any node that is no summary is ignored.
  void watch(const NodePtr& node, std::int64_t source_bytes);

  // It does nothing until enough memory may be held, so that neighbouring work still fuses.
  void release_memory(Evaluator& evaluator);

 private:
  std::vector<std::weak_ptr<Node*>> watched_;  // From the oldest.
  std::int64_t held_bytes_ = 0;                // The most that those watched since the last release can hold.
  std::int64_t largest_source_ = 0;
};

}  // namespace warpsmith::lazy
