// Continues a text with a language model: continue_text openai-community/gpt2 "The capital of France is"
#include <warpsmith/generate.h>

#include <cstdio>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: continue_text MODEL PROMPT\n", stderr);
    return 2;
  }
  try {
    const warpsmith::lm::Model model{argv[1]};
    std::puts(model.generate(argv[2], {.tokens = 16}).text.c_str());
  } catch (const warpsmith::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
