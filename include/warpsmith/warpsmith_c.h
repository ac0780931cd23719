// Warpsmith's C interface, for C99 and for any language that can call C. docs/guides/embedding.md has an example.
//
// A function that can fail returns null, or an error that the caller frees; it then stores null for its result.
// Strings are UTF-8 and end in a zero. A returned pointer lasts as long as the object that it came from. Any thread may
// use any object, and each `free` accepts null. Set a struct to zeros before filling it: zero is every default.
#ifndef WARPSMITH_C_H
#define WARPSMITH_C_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Such as "0.1.0".
const char* warpsmith_version(void);

typedef struct WarpsmithError {
  const char* code;     // Such as "WS-PARSE-001". docs/reference/errors.md lists them.
  const char* message;  // Where, what was found, and what would do.
} WarpsmithError;

void warpsmith_error_free(const WarpsmithError* error);

typedef struct WarpsmithDevice WarpsmithDevice;

// `name` is "auto", "cpu", "emulator", "cuda" or "reference". `target` is null, or such as "sm_86". A GPU that we
// make no machine code for, or any GPU with the target "ptx", is given PTX for its driver to compile.
const WarpsmithError* warpsmith_device_open(const char* name, const char* target, WarpsmithDevice** device);

// A GPU by its number, in its primary context; or, for this index, the calling thread's context.
#define WARPSMITH_CURRENT_CONTEXT (-1)
const WarpsmithError* warpsmith_device_open_cuda(int index, const char* target, WarpsmithDevice** device);

// The same GPU with its work on a CUstream or cudaStream_t. A run on tensors that are on the GPU then waits for
// nothing. Make one for a stream and keep it.
const WarpsmithError* warpsmith_device_on_stream(const WarpsmithDevice* gpu, void* stream, WarpsmithDevice** device);

// Such as "emulator (sm_86)". It says so if a GPU's driver compiles the kernels.
const char* warpsmith_device_description(const WarpsmithDevice* device);

// Waits for the device's work. On a caller's stream, this is what reports an id outside its table.
const WarpsmithError* warpsmith_device_synchronize(const WarpsmithDevice* device);
void warpsmith_device_free(WarpsmithDevice* device);

typedef struct WarpsmithProgram WarpsmithProgram;

const WarpsmithError* warpsmith_program_parse(const char* text, WarpsmithProgram** program);
void warpsmith_program_free(WarpsmithProgram* program);

// The names that it reads and writes. Null past the last.
const char* warpsmith_program_input(const WarpsmithProgram* program, size_t index);
const char* warpsmith_program_output(const WarpsmithProgram* program, size_t index);

// The caller's buffer, under one of a program's names.
typedef struct WarpsmithTensor {
  const char* name;
  const char* dtype;  // Such as "f32", "bf16", "i64", "u8" or "bool".
  void* data;         // The element whose indices are all zero. An input's are only read.
  size_t rank;
  const int64_t* shape;
  const int64_t* strides;  // In elements. Null means row-major.
  bool is_on_gpu;
} WarpsmithTensor;

// An input that takes the type of each use, as a literal does.
typedef struct WarpsmithNumber {
  const char* name;
  double value;
} WarpsmithNumber;

typedef struct WarpsmithRun {
  const WarpsmithTensor* inputs;
  size_t input_count;
  const WarpsmithNumber* numbers;
  size_t number_count;
  const WarpsmithTensor* outputs;  // They may overlap inputs. An output that is left out is discarded.
  size_t output_count;
  const WarpsmithDevice* device;  // Null means "auto".
  int threads;                    // For the CPU and the emulator. Zero means every core.
  bool fast_math;
} WarpsmithRun;

const WarpsmithError* warpsmith_program_run(const WarpsmithProgram* program, const WarpsmithRun* run);

typedef struct WarpsmithDeclaration {
  const char* name;
  const char* type;  // "f32[8,576]", "f32[?,576]" with a run-time length, or "f32" for a number.
} WarpsmithDeclaration;

typedef struct WarpsmithCompile {
  const WarpsmithDeclaration* inputs;
  size_t input_count;
  const char* target;  // Null means "sm_86".
  bool fast_math;
} WarpsmithCompile;

// A formula is a whole number or, where lengths are given at run time, Python arithmetic on `length(x,0)` and the
// numbers given as inputs.
typedef struct WarpsmithParameter {
  const char* name;

  // Pointers are "input", "output", "input_output", "scratch" (passed from kernel to kernel) or "status" (zeros before
  // the first kernel; anything else after the last means a bad id). Values are "number" (an input) or "size".
  const char* role;
  const char* dtype;
  const char* formula;  // A pointer's count of elements, or a size's value.
  uint32_t offset;
  uint32_t bytes;
} WarpsmithParameter;

typedef struct WarpsmithKernel {
  const char* name;
  uint32_t grid[3];  // Right for any run-time lengths, though `best_grid_x` may be quicker.
  uint32_t block[3];
  const char* best_grid_x;  // A formula.
  const WarpsmithParameter* parameters;
  size_t parameter_count;
} WarpsmithKernel;

typedef struct WarpsmithImage {
  const void* cubin;
  size_t cubin_bytes;
  const char* sha256;
  const WarpsmithKernel* kernels;  // To be launched in this order.
  size_t kernel_count;
  const char* const* requirements;  // On run-time lengths. The kernels do not check them.
  size_t requirement_count;
  const char* ptx;  // Null, unless it stands in place of the cubin.
} WarpsmithImage;

const WarpsmithError* warpsmith_program_compile(const WarpsmithProgram* program, const WarpsmithCompile* compile,
                                                const WarpsmithImage** image);

// The same with PTX in place of a cubin, for any target from "sm_75" up.
const WarpsmithError* warpsmith_program_compile_ptx(const WarpsmithProgram* program, const WarpsmithCompile* compile,
                                                    const WarpsmithImage** image);
void warpsmith_image_free(const WarpsmithImage* image);

#ifdef __cplusplus
}
#endif

#endif
