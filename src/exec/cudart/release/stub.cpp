// The stub of libcuda.so is only for the linker. If a program is run with it anyway, its first call ends here.
#include <cstdio>
#include <cstdlib>

extern "C" void warpsmith_lack(const char* name) {
  std::fprintf(stderr, "%s is called in a stub of libcuda.so; run the program under `warpsmith exec`\n", name);
  std::exit(2);
}
