#include <unistd.h>

#include <chrono>
#include <cstdio>

#include "cli/commands.h"
#include "cli/output.h"
#include "core/format.h"
#include "lm/model.h"

namespace warpsmith::cli {
namespace {

struct GenerateFlags {
  std::string model;
  std::string prompt;
  std::int64_t tokens = lm::GenerateOptions{}.tokens;
  std::string device = "auto";
  std::string target;
  int threads = 0;
  bool checks = false;
  bool json = false;
};

// One line on standard error that is redrawn in place, if that is a terminal.
class StatusLine {
 public:
  StatusLine() = default;
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine() { show(""); }

  void show(const std::string& text) {
    if (is_terminal_ && text != shown_) std::fprintf(stderr, "\r\033[K%s", text.c_str());
    shown_ = text;
  }

 private:
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  std::string shown_;
};

// When each token came.
class TokenClock {
 public:
  std::size_t count() const { return seconds_.size(); }
  void note_token() {
    seconds_.push_back(std::chrono::duration<double>{std::chrono::steady_clock::now() - start_}.count());
  }

  std::string summary() const {
    if (count() == 0) return "";
    std::string first = strf("; the first came after {:.2f} s", seconds_.front());
    if (count() == 1) return first;
    return strf("{} and the rest at {:.4g} a second", first, (count() - 1) / (seconds_.back() - seconds_.front()));
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::vector<double> seconds_;
};

void generate(const GenerateFlags& flags) {
  TokenClock clock;
  StatusLine status;
  const Device device =
      Device::named(flags.device, flags.target, flags.checks ? EmulatorChecks::kOn : EmulatorChecks::kOff);
  const lm::Model model{flags.model};

  lm::GenerateOptions options{.tokens = flags.tokens, .device = device, .threads = flags.threads};
  options.on_progress = [&](double done) {
    // Once text is streaming, it shows the progress itself.
    if (flags.json || clock.count() == 0)
      status.show(strf("Token {} of {}: {:.0f}%", clock.count() + 1, flags.tokens, 100 * done));
  };
  options.on_text = [&](std::string_view text) {
    clock.note_token();
    status.show("");
    if (!flags.json) print(text);
  };
  const lm::Generation result = model.generate(flags.prompt, options);

  if (flags.json) {
    print_json({{"prompt_ids", result.prompt_ids},
                {"ids", result.ids},
                {"text", result.text},
                {"logits_sha256", result.logits_sha256}});
  } else {
    print("\n");
  }
  remark(
      strf("{} token{} on {}{}", clock.count(), clock.count() == 1 ? "" : "s", device.description(), clock.summary()));
}

}  // namespace

void add_generate_command(CLI::App& app) {
  auto flags = std::make_shared<GenerateFlags>();
  CLI::App* command = app.add_subcommand("generate", "Continue a text with GPT-2 or a Llama model, greedily");
  command->add_option("model", flags->model, "A folder, or a Hugging Face name such as openai-community/gpt2")
      ->required();
  command->add_option("--prompt", flags->prompt, "The text to continue, with no chat template added")->required();
  command->add_option("--tokens", flags->tokens, "The most tokens to add")->capture_default_str();
  command->add_option("--device", flags->device, "auto, cpu, emulator or cuda")->capture_default_str();
  command->add_option("--target", flags->target, "The architecture to compile for, such as sm_86");
  command->add_option("--threads", flags->threads, "For the CPU and the emulator; every core by default");
  command->add_flag("--checks", flags->checks, "Have the emulator also watch control codes and races, which slows it");
  command->add_flag("--json", flags->json, "Print the ids, the text and a hash of the logits, and stream nothing");
  command->callback([flags] { generate(*flags); });
}

}  // namespace warpsmith::cli
