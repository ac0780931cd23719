#include "runtime/loop_backend.h"

#include <algorithm>
#include <utility>

#include "core/cancellation.h"
#include "runtime/locks.h"
#include "runtime/splitting.h"

namespace warpsmith::runtime {

std::unique_ptr<const Prepared> LoopBackend::prepare(ops::Graph graph, ops::PlanOptions options, ops::ShapeEnv& shapes,
                                                     int threads) {
  const ops::LoopLimits asked = std::exchange(options.limits, limits_);
  options.limits.budget = std::min(limits_.budget, asked.budget);
  options.limits.few_elements = asked.few_elements;
  return plan_and_compile(std::move(graph), std::move(options), [&](ops::Plan& plan) {
    CompiledLoops loops = loops_of(plan, threads);
    return prepare_plan(std::move(plan), std::move(loops), shapes);
  });
}

CompiledLoops LoopBackend::loops_of(const ops::Plan& plan, int threads) {
  CompiledLoops loops;
  std::vector<Digest> identities;
  std::map<Digest, std::size_t> places;  // In `missing`.
  std::vector<const ops::Loop*> missing;
  for (const ops::Step& step : plan.steps) {
    cancellation_point();
    const std::string key = ops::key_of(step.loop);
    const Digest& identity = identities.emplace_back(sha256(std::as_bytes(std::span{key})));
    if (!loops.emplace_back(find(identity)) && places.emplace(identity, missing.size()).second)
      missing.push_back(&step.loop);
  }
  if (missing.empty()) return loops;
  CompiledLoops made = compile(missing, threads);
  for (const auto& [identity, place] : places) made[place] = keep(identity, made[place]);
  for (std::size_t step = 0; step < loops.size(); ++step) {
    if (!loops[step]) loops[step] = made[places.at(identities[step])];
  }
  return loops;
}

std::shared_ptr<const CompiledLoop> LoopBackend::find(const Digest& identity) {
  const std::scoped_lock lock{brief_mutex(this)};
  const auto found = by_identity_.find(identity);
  if (found == by_identity_.end()) return nullptr;
  by_recency_.splice(by_recency_.begin(), by_recency_, found->second);
  return found->second->second;
}

// If another thread has compiled the same loop meanwhile, this gives that one.
std::shared_ptr<const CompiledLoop> LoopBackend::keep(const Digest& identity,
                                                      const std::shared_ptr<const CompiledLoop>& loop) {
  std::shared_ptr<const CompiledLoop> dropped;  // Outlives the lock, since retiring a kernel takes one too.
  const std::scoped_lock lock{brief_mutex(this)};
  if (const auto found = by_identity_.find(identity); found != by_identity_.end()) return found->second->second;
  by_recency_.emplace_front(identity, loop);
  by_identity_.emplace(identity, by_recency_.begin());
  count_kernel();
  if (by_recency_.size() > kCacheCapacity) {
    by_identity_.erase(by_recency_.back().first);
    dropped = std::move(by_recency_.back().second);
    by_recency_.pop_back();
  }
  return loop;
}

}  // namespace warpsmith::runtime
