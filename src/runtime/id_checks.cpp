#include "runtime/id_checks.h"

#include <utility>

#include "runtime/locks.h"

namespace warpsmith::runtime {

ops::Lengths Gathers::lengths_of(std::span<const ops::Gather> sites) {
  ops::Lengths lengths;
  for (const ops::Gather& site : sites) {
    lengths.push_back(site.rows);
    lengths.insert(lengths.end(), site.ids_shape.begin(), site.ids_shape.end());
  }
  return lengths;
}

// Undoes ops::id_fault_key.
void refuse_bad_ids(const Gathers& gathers, const Tensor& status, Memory& memory) {
  const Tensor on_host = memory.download(status);
  const std::span<const std::uint64_t> keys = on_host.values<std::uint64_t>();
  auto length = gathers.lengths.begin();
  for (std::size_t slot = 0; slot < gathers.sites->size(); ++slot) {
    const std::uint64_t low = keys[2 * slot];
    const std::uint64_t high = keys[2 * slot + 1];
    const ops::Gather& planned = (*gathers.sites)[slot];
    const auto first = std::exchange(length, length + 1 + std::ssize(planned.ids_shape));
    // Ids that cannot be bad are garbage only if the loop that makes them was skipped, for a bad id elsewhere.
    if (low == 0 || !planned.can_fail) continue;
    ops::Gather site = planned;
    site.rows = *first;
    site.ids_shape.assign(first + 1, length);
    site.refuse(static_cast<std::int64_t>(high << 32 | (low & 0xffff'ffff)), static_cast<std::int64_t>(~low >> 32));
  }
}

std::shared_ptr<const Tensor> StreamIds::status_for(const Gathers& gathers, DType dtype, Shape shape) {
  std::unique_lock lock{brief_mutex(this)};
  if (const auto found = buffers_.find(gathers); found != buffers_.end()) return found->second;
  const bool is_full = buffers_.size() >= kMostBuffers;
  lock.unlock();

  if (is_full) read_buffers();
  const auto status = std::make_shared<const Tensor>(memory_.zeros(dtype, std::move(shape)));
  const std::scoped_lock again{brief_mutex(this)};
  return buffers_.try_emplace(gathers, status).first->second;
}

void StreamIds::check() {
  read_buffers();
  const std::scoped_lock lock{brief_mutex(this)};
  if (found_) throw std::exchange(found_, std::nullopt).value();
}

void StreamIds::read_buffers() {
  decltype(buffers_) taken;
  {
    const std::scoped_lock lock{brief_mutex(this)};
    taken = buffers_;
    // A buffer that a run holds, besides the two maps, may yet be written.
    std::erase_if(buffers_, [](const auto& entry) { return entry.second.use_count() == 2; });
  }
  for (const auto& [gathers, status] : taken) {
    try {
      refuse_bad_ids(gathers, *status, memory_);
    } catch (const Error& error) {
      const std::scoped_lock lock{brief_mutex(this)};
      if (!found_) found_ = error;
    }
  }
}

}  // namespace warpsmith::runtime
