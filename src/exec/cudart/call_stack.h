// Where in the program a CUDA call was made. Taking a stack is quick; only a report looks into it.
#pragma once

#include <string>
#include <vector>

namespace warpsmith::exec {

class CallStack {
 public:
  static CallStack here();

  // From within a signal's handler, the stack of the instruction that raised it.
  static CallStack interrupted();

  // The program's own line, such as "/src/main.cu:12", by binutils' addr2line. Empty if it has no debug information.
  std::string line() const;

  struct Frame {
    std::string file;    // Of the program or the shared library.
    std::string symbol;  // Empty unless the function is exported.
  };

  // Innermost first, without those of this library.
  std::vector<Frame> frames() const;

 private:
  std::vector<void*> returns_;
};

}  // namespace warpsmith::exec
