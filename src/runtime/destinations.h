// Sorts out the tensors that a caller gives for outputs. Kernels write straight into those that they safely can; the
// others receive a copy at the end, so any overlap with an input gives the right result.
#pragma once

#include <functional>
#include <memory_resource>
#include <span>
#include <string>
#include <vector>

#include "ops/plan/layout.h"
#include "ops/plan/plan.h"
#include "runtime/input.h"
#include "runtime/memory.h"
#include "runtime/program.h"

namespace warpsmith::runtime {

// For each name, its tensor in `out` or null. Throws if `out` has any other name.
std::pmr::vector<const Tensor*> given_outputs(const Tensors& out, std::span<const std::string> names,
                                              std::pmr::memory_resource& arena);

// Each list is by output.
struct Destinations {
  // An output that overlaps no input, and one that is computed elsewhere and copied last.
  static constexpr int kApart = -1;
  static constexpr int kCopied = -2;

  std::pmr::vector<const Tensor*> given;      // Null where the caller gave none.
  std::pmr::vector<const Tensor*> on_device;  // Null also where kernels cannot reach it.
  std::pmr::vector<int> routes;               // The input that it is, kApart or kCopied.
  bool copies_to_host_input = false;          // One that kernels cannot reach overlaps an input.

  // Throws for tensors that overlap themselves, each other or a constant.
  Destinations(std::span<const Tensor* const> out, const Interface& names, std::span<const Input* const> inputs,
               Place place, std::pmr::memory_resource& arena);

  // `orders` are for the outputs that were given no tensor. An empty list, or an empty order, means row-major.
  ops::PlanOptions plan_options(const ops::Graph& graph, std::span<const ops::AxisOrder> orders) const;

  // Throws unless each given tensor has its output's type and shape.
  using OutputLength = std::function<std::int64_t(std::size_t output, std::size_t axis)>;  // In this call.
  void require_fit(const ops::Graph& graph, const OutputLength& length) const;

  // Makes each tensor that was not given and that the back end would not make: all of them if the caller allocates, and
  // otherwise those that are not row-major.
  void allocate_missing(const ops::Graph& graph, const OutputLength& length, std::span<const ops::AxisOrder> orders,
                        Memory& memory, const RunOptions::Allocate& allocate);

 private:
  std::vector<Tensor> allocated_;
};

}  // namespace warpsmith::runtime
