// Compiles the instructions of ptx_forms.txt, each with its sources in vector registers, uniform registers and
// constants.
//
// In a line, {a,b} stands for each choice in turn, and \, is a comma within one. < and > are PTX's braces, and # is a
// cta_group. %r is a source and $r a result, where r is 32 bits, h is 16, l is 64 and p is a predicate; %% is a %.
// t and u (32 bits), x and y (16), w (64), b (8), o (128) and the predicate q are temporaries.
#pragma once

#include <algorithm>
#include <array>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "core/file.h"
#include "core/format.h"
#include "support/tools.h"

namespace warpsmith::test {

inline void expand_choices(const std::string& pattern, std::vector<std::string>& forms) {
  const std::size_t open = pattern.find('{');
  if (open == std::string::npos) return forms.push_back(pattern);
  const std::size_t close = pattern.find('}', open);
  for (std::size_t from = open + 1, at = from; at <= close; ++at) {
    if (at != close && (pattern[at] != ',' || pattern[at - 1] == '\\')) continue;
    expand_choices(pattern.substr(0, open) + pattern.substr(from, at - from) + pattern.substr(close + 1), forms);
    from = at + 1;
  }
}

// One form as one line of PTX, which loads its sources and stores its results.
class FormWriter {
 public:
  // `places` has a letter for each of the first three sources: vector, uniform or immediate.
  FormWriter(std::string_view form, std::string_view places, char group) : form_(form), places_(places) {
    for (std::size_t i = 0; i < form.size(); ++i) {
      const char letter = form[i];
      if (letter == '$' || (letter == '%' && std::string_view{"hrlp"}.find(form[i + 1]) != std::string_view::npos)) {
        add_operand(letter == '$', form[++i]);
      } else if (letter != '\\') {
        i += form.substr(i).starts_with("%%") ? 1 : 0;
        body_ += letter == '<' ? '{' : letter == '>' ? '}' : letter == '#' ? group : letter;
      }
    }
  }

  std::string line() const {
    return strf("{{ .reg .b32 t, u; .reg .b16 x, y; .reg .b64 w; .reg .b8 b; .reg .b128 o; .reg .pred q; {}{}; {}}}",
                before_, body_, after_);
  }

 private:
  std::string_view constant_of(char type) const {
    if (type != 'l') return type == 'h' ? "0x4120" : "0x41200000";
    if (form_.find("f64") != std::string_view::npos) return "0x4024000000000000";
    return form_.find("x2") != std::string_view::npos ? "0x4120000041200000" : "0x1230";
  }

  void add_operand(bool is_result, char type) {
    const int number = operands_++;
    const int bits = type == 'h' ? 16 : type == 'l' ? 64 : 32;
    const std::string name = strf("v{}", number);
    before_ += strf(".reg .b{0} {1}; .reg .pred {1}p; ", bits, name);
    body_ += type == 'p' ? name + "p" : name;
    if (is_result) {
      if (type == 'p') after_ += strf("selp.b32 {0}, 3, 5, {0}p; ", name);
      after_ += strf("st.volatile.global.b{} [at+{}], {}; ", bits, 8 * number, name);
      return;
    }
    const char place = places_[std::min(sources_++, 2)];
    if (place == 'v') {
      before_ += strf("ld.volatile.global.b{} {}, [at+{}]; ", bits, name, 8 * number);
    } else if (place == 'u' || type == 'p') {
      before_ += strf("ld.param.b{} {}, [given+{}]; ", bits, name, 8 * ((form_.size() + number) % 64));
    } else {
      before_ += strf("mov.b{} {}, {}; ", bits, name, constant_of(type));
    }
    if (type == 'p') before_ += strf("setp.gt.s32 {0}p, {0}, 7; ", name);
  }

  std::string_view form_;
  std::string_view places_;
  std::string before_;
  std::string body_;
  std::string after_;
  int operands_ = 0;
  int sources_ = 0;
};

inline void add_form_kernels(const std::string& pattern, char group, std::vector<std::string>& lines) {
  constexpr std::array kMixed{"vuv", "vvu", "viv", "vvi", "uiu", "uui", "uvv"};
  constexpr std::size_t kFormsInKernel = 8;
  std::vector<std::string> forms;
  expand_choices(pattern, forms);
  for (std::size_t i = 0; i < forms.size(); ++i) {
    if (i % kFormsInKernel == 0) {
      lines.push_back(
          strf(".visible .entry k{}(.param .u64 p, .param .align 8 .b8 given[512]) {{ .reg .b64 at; .reg .b32 tid; "
               "ld.param.u64 at, [p]; mov.u32 tid, %tid.x; mad.wide.u32 at, tid, 512, at;",
               lines.size()));
    }
    for (const char* places : {"vvv", "uuu", kMixed[i % kMixed.size()]})
      lines.push_back(FormWriter{forms[i], places, group}.line());
    if ((i + 1) % kFormsInKernel == 0 || i + 1 == forms.size()) lines.emplace_back("ret; }");
  }
}

// The cubin of every form in a file of this folder that ptxas 13 takes for a target such as "sm_100a".
inline Bytes compile_ptx_forms(std::string_view target, std::string_view file = "ptx_forms.txt") {
  std::vector<std::string> lines{".version 9.0", strf(".target {}", target), ".address_size 64"};
  std::istringstream patterns{std::string{as_text(read_file(source_path(strf("tests/sass/listing/{}", file))).bytes)}};
  for (std::string pattern; std::getline(patterns, pattern);) {
    if (pattern.starts_with('#')) continue;
    add_form_kernels(pattern, '1', lines);
    if (pattern.find('#') != std::string::npos) add_form_kernels(pattern, '2', lines);
  }
  const Scratch scratch;
  for (;;) {
    write_file(scratch.path("forms.ptx"), join(lines, "\n") + "\n");
    const Finished finished = run_process({tool_path(Tool::kPtxas13), strf("-arch={}", target),
                                           scratch.path("forms.ptx"), "-o", scratch.path("forms.cubin")});
    if (finished.status == 0) break;
    bool dropped = false;
    std::istringstream errors{finished.err};
    for (std::string error; std::getline(errors, error);) {
      const std::size_t at = error.find(", line ");
      if (at == std::string::npos || error.find("; warning") != std::string::npos) continue;
      std::string& refused = lines.at(std::stoul(error.substr(at + 7)) - 1);
      dropped |= !refused.empty();
      refused.clear();
    }
    if (!dropped) throw std::runtime_error{finished.err};
  }
  const FileContents cubin = read_file(scratch.path("forms.cubin"));
  return {cubin.bytes.begin(), cubin.bytes.end()};
}

}  // namespace warpsmith::test
