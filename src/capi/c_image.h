// An Image as C reads it: plain structs that point into storage of this object's.
#pragma once

#include <warpsmith/warpsmith_c.h>

#include <deque>
#include <string>
#include <vector>

#include "runtime/image.h"

namespace warpsmith::capi {

class CImage : public WarpsmithImage {
 public:
  explicit CImage(Image image);
  CImage(const CImage&) = delete;
  CImage& operator=(const CImage&) = delete;

 private:
  WarpsmithKernel describe(const KernelImage& kernel);
  const char* keep(std::string text) { return texts_.emplace_back(std::move(text)).c_str(); }

  Image image_;
  std::vector<WarpsmithKernel> kernels_;
  std::vector<const char*> requirements_;
  std::deque<std::vector<WarpsmithParameter>> parameters_;
  std::deque<std::string> texts_;
};

}  // namespace warpsmith::capi
