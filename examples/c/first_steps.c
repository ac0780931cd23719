// Runs a program on this process's own memory, and then compiles it for a GPU.
#include <stdio.h>
#include <stdlib.h>
#include <warpsmith/warpsmith_c.h>

static void check(const WarpsmithError* error) {
  if (error == NULL) return;
  fprintf(stderr, "error[%s]: %s\n", error->code, error->message);
  warpsmith_error_free(error);
  exit(2);
}

int main(void) {
  WarpsmithProgram* program;
  check(warpsmith_program_parse("y = relu2(x)", &program));

  float x[] = {-1, 0.5, 2, 3};
  float y[4];
  const int64_t shape[] = {4};
  const WarpsmithTensor input = {.name = "x", .dtype = "f32", .data = x, .rank = 1, .shape = shape};
  const WarpsmithTensor output = {.name = "y", .dtype = "f32", .data = y, .rank = 1, .shape = shape};
  const WarpsmithRun run = {.inputs = &input, .input_count = 1, .outputs = &output, .output_count = 1};
  check(warpsmith_program_run(program, &run));
  for (int i = 0; i < 4; ++i) printf("%g\n", y[i]);

  const WarpsmithDeclaration declaration = {"x", "f32[4096]"};
  const WarpsmithCompile compile = {.inputs = &declaration, .input_count = 1, .target = "sm_86"};
  const WarpsmithImage* image;
  check(warpsmith_program_compile(program, &compile, &image));
  printf("%zu bytes of cubin, %s\n", image->cubin_bytes, image->sha256);

  warpsmith_image_free(image);
  warpsmith_program_free(program);
  return 0;
}
