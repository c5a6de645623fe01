// Keeps a forked child from running the exit handlers that this module registered in its parent.
//
// Nearly all of them belong to CUDA's runtime, which is linked in, and only free its lists of
// kernels. In a child each one makes the kernel copy or map a page. For a server that forks for
// each connection, as PostgreSQL does, that was 4% of all its CPU time. Whatever a child has to
// stop at its exit, it has started and registered itself.

#include <unistd.h>

#include <memory>
#include <new>

namespace {

struct Handler {
  void (*function)(void*);
  void* argument;
  pid_t process;
};

// By the C++ ABI, atexit() passes on a function that takes no argument as one that takes a pointer.
#ifdef __clang__
[[clang::no_sanitize("function")]]
#endif
void run_unless_inherited(void* registered) {
  auto* const handler = static_cast<Handler*>(registered);
  if (handler->process != ::getpid()) return;
  const std::unique_ptr<Handler> owned{handler};
  owned->function(owned->argument);
}

}  // namespace

// The linker's --wrap option sends every call of __cxa_atexit in this module here, which includes
// those for atexit() and for the destructors of static objects.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" int __real___cxa_atexit(void (*function)(void*), void* argument, void* module);

extern "C" int __wrap___cxa_atexit(void (*function)(void*), void* argument, void* module) {
  auto* const handler = new (std::nothrow) Handler{function, argument, ::getpid()};
  if (handler == nullptr) return -1;
  const int failure = __real___cxa_atexit(&run_unless_inherited, handler, module);
  if (failure != 0) delete handler;
  return failure;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
