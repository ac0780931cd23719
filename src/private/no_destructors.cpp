// With --wrap=__cxa_atexit, the linker sends a library's registrations of static destructors here. Under `warpsmith
// exec` they would run before the program's own, which may still launch kernels.
extern "C" int __wrap___cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/, void* /*library*/) { return 0; }
