// Prints what sha256sum prints for every file under some folders, with a progress bar.

#include <clocale>
#include <exception>
#include <gbp/any_backend.hpp>
#include <gbp/host.hpp>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "hashing.hpp"
#include "progress.hpp"
#include "report.hpp"
#include "walk.hpp"

#ifdef WITH_CUDA
#include <gbp/cuda.hpp>
#endif

namespace {

int hash_all(const std::string& program, const std::vector<std::string>& paths) {
  gbp::Host host;
#ifdef WITH_CUDA
  gbp::Cuda gpu;
  gbp::AnyBackend backend{&gpu, &host};  // the first that is present
#else
  gbp::AnyBackend backend{&host};
#endif

  Progress progress;
  if (progress.is_shown()) {
    walk(paths, [&](const std::string& path, int /*error*/) { progress.expect(path); });
  }

  bool all_read = true;
  const auto print = [&](const std::string& path, const Sum& sum) {
    progress.finish_file(sum.error != 0);
    if (sum.error == 0) {
      std::cout << checksum_line(path, sum.digest.bytes());
    } else {
      std::cerr << error_line(program, path, sum.error);
      all_read = false;
    }
  };
  Hashing hashing{backend, progress, print};
  walk(paths, [&](const std::string& path, int error) { hashing.add(path, error); });
  hashing.finish();
  if (!std::cout.flush()) throw std::runtime_error{"write error"};
  return all_read ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) try {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no thread has started
  static_cast<void>(std::setlocale(LC_ALL, ""));  // for the names in messages
  const std::vector<std::string> paths(argv + 1, argv + argc);
  const bool wants_help = !paths.empty() && (paths[0] == "--help" || paths[0] == "-h");
  if (paths.empty() || wants_help) {
    (wants_help ? std::cout : std::cerr)
        << "usage: hash_folder FOLDER_OR_FILE...\n"
           "Prints the SHA-256 of every file, as sha256sum does. `sha256sum -c` checks the list.\n";
    return wants_help ? 0 : 2;
  }
  return hash_all(argv[0], paths);
} catch (const std::exception& error) {
  std::cerr << argv[0] << ": " << error.what() << '\n';
  return 1;
}
