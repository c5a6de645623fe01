// Stands in for NVIDIA's libcuda.so.1 on a machine whose card is not ready. It prints a line each
// time that it is asked to start.

#include <unistd.h>

#include <string_view>

// NOLINTBEGIN(readability-identifier-naming): the driver's names
extern "C" int cuDriverGetVersion(int* version) {
  *version = 99'000;
  return 0;
}

extern "C" int cuInit(unsigned /*flags*/) {
  constexpr int no_device = 100;
  constexpr std::string_view line = "cuInit\n";
  return ::write(STDOUT_FILENO, line.data(), line.size()) > 0 ? no_device : 1;
}
// NOLINTEND(readability-identifier-naming)
