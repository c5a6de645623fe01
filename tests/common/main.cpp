#define DOCTEST_CONFIG_IMPLEMENT
#include <cstdlib>
#include <iostream>

#include "testing.hpp"

namespace gbp::test {

void skip(const std::string& why) {
  std::cout << "skipped: " << why << '\n' << std::flush;
  std::_Exit(77);  // CTest's SKIP_RETURN_CODE
}

std::string environment(const char* name, const char* otherwise) {
  const char* value = ::secure_getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

}  // namespace gbp::test

int main(int argc, char** argv) { return doctest::Context{argc, argv}.run(); }
