// The step and the identity of a reduction, on a kernel's values.
#pragma once

#include <optional>

#include "kernels/values.h"
#include "numeric/reductions.h"
#include "ops/loop/loop.h"

namespace warpsmith::kernels {

// A value for each part of a reduction. The rest are unused.
using Parts = numeric::Tuple<AnyValue>;

class Reducer {
 public:
  // For a kReduce.
  Reducer(Builder& b, const ops::Loop& loop, int node);
  // For a reduction of one part.
  Reducer(Builder& b, Reduction reduction, DType type);

  Builder& builder() const { return *b_; }
  int parts() const { return parts_; }
  DType type(int part) const { return types_[part]; }
  const Parts& identity() const { return identity_; }
  bool is_identity(const Parts& x) const;
  bool is_ordered() const { return is_ordered_; }

  // For an argmax or an argmin of which only the index is a result, the reduction that finds its value. That may then
  // be found by itself, although it may change the sign of a zero.
  std::optional<Reduction> only_locates() const { return only_locates_; }

  // make(part), for each part.
  template <typename Make>
  Parts each(Make make) const {
    Parts made;
    for (int part = 0; part < parts_; ++part) made[part] = make(part);
    return made;
  }

  Parts combine(const Parts& x, const Parts& y) const;
  Parts select(const Pred& condition, const Parts& x, const Parts& y) const;

  // Missing values are the identity, which for a float sum is -0. This adds the +0 that the contract pads with, unless
  // `count` values need no padding.
  Parts finish(const Parts& total, const U32& count) const;

 private:
  Builder* b_;
  Reduction reduction_;
  int parts_;
  bool is_ordered_;
  numeric::Tuple<DType> types_;
  Parts identity_;
  std::optional<Reduction> only_locates_;
};

// A partial result that is carried round a loop. It starts as the identity.
class Accumulator {
 public:
  explicit Accumulator(const Reducer& reducer);

  Parts get() const;
  void set(const Parts& value) const;
  void add(const Parts& value) const { set(reducer_->combine(get(), value)); }
  void set_if(const Pred& condition, const Parts& value) const { set(reducer_->select(condition, value, get())); }

 private:
  const Reducer* reducer_;
  numeric::Tuple<Variable> variables_;
};

}  // namespace warpsmith::kernels
