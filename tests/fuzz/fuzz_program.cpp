// Any text is parsed, printed, planned and compiled, or gives a coded error. An input's first letter gives its type.
#include "core/fail.h"
#include "fuzz/fuzzing.h"
#include "language/parser.h"
#include "language/printer.h"
#include "runtime/program.h"
#include "sass/isa/target.h"

namespace {

const char* declaration_for(const std::string& name) {
  switch (name[0]) {
    case 'b':
      return "bf16[?,?]";
    case 'c':
      return "f32[1,2,?,6]";
    case 'd':
      return "f64[6]";
    case 'e':
      return "f32[0,6]";
    case 'i':
      return "i32[?]";
    case 'l':
      return "f32[2,3000000]";
    case 'm':
      return "f32[6,6]";
    case 'n':
      return "i64";
    case 's':
      return "f32";
    case 'w':
      return "f16[6]";
    default:
      return "f32[?,6]";
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace warpsmith;
  return test::allowing_refusal([&] {
    const Program program{std::string_view{reinterpret_cast<const char*>(data), size}};
    // Printing settles after one round, in which shared parts get names.
    const std::string text = print(program.assignments()).text;
    WS_CHECK(print(parse(text)).text == text);
    Declarations declarations;
    for (const std::string& name : program.inputs()) declarations[name] = declaration_for(name);
    program.compile(declarations, {.target = sass::all_targets()[size % sass::all_targets().size()].name});
  });
}
