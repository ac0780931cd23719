// NVIDIA's tools, which are the tests' outside oracle, and scratch space to run them in.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/file.h"

namespace warpsmith::test {

// kPtxas12 is 12.4, whose cubins ours are shaped like. kTritonPtxas is 13.4, which takes newer PTX. The others are
// from CUDA 13.
enum class Tool { kNvcc, kPtxas12, kPtxas13, kNvdisasm, kCuobjdump, kFatbinary, kTritonPtxas };

std::string tool_path(Tool tool);

// False if the tools are not installed. With CI set in the environment, that also fails the test.
bool have_nvidia_tools();

// The path of a file in the repository.
std::string source_path(std::string_view relative);

// A new folder, removed with its contents when this is destroyed.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  std::string path(std::string_view name) const;

 private:
  std::string folder_;
};

struct Finished {
  int status = 0;  // 128 plus the signal's number, if one ended it.
  std::string out;
  std::string err;
};

// Runs a program, without a shell, and waits for it.
Finished run_process(const std::vector<std::string>& arguments);

// Runs a tool and gives its standard output. Throws if it fails.
std::string run_tool(Tool tool, std::vector<std::string> arguments);

// The cubin that ptxas makes of this PTX for a target such as "sm_86".
Bytes assemble_ptx(std::string_view ptx, std::string_view target, Tool ptxas = Tool::kPtxas12);

}  // namespace warpsmith::test

#define SKIP_WITHOUT_NVIDIA_TOOLS() \
  if (!::warpsmith::test::have_nvidia_tools()) GTEST_SKIP() << "scripts/test installs NVIDIA's tools"
