#define DOCTEST_CONFIG_IMPLEMENT
#include <fnmatch.h>
#include <openssl/crypto.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <iostream>
#include <sstream>
#include <string_view>
#include <vector>

#include "testing.hpp"

namespace gbp::test {
namespace {

// What doctest's own verdict does not give: whether a check has failed so far, and what has run.
class Progress final : public doctest::IReporter {
 public:
  static inline std::atomic<bool> has_failed{false};
  static inline std::vector<std::string> suites, cases;

  explicit Progress(const doctest::ContextOptions& /*options*/) {}

  void test_case_start(const doctest::TestCaseData& started) override {
    suites.emplace_back(started.m_test_suite);
    cases.emplace_back(started.m_name);
  }
  void log_assert(const doctest::AssertData& check) override { note(check.m_failed, check.m_at); }
  void log_message(const doctest::MessageData& message) override { note(true, message.m_severity); }
  void test_case_exception(const doctest::TestCaseException& /*why*/) override {
    has_failed = true;
  }

  void report_query(const doctest::QueryData& /*query*/) override {}
  void test_run_start() override {}
  void test_run_end(const doctest::TestRunStats& /*totals*/) override {}
  void test_case_reenter(const doctest::TestCaseData& /*entered*/) override {}
  void test_case_end(const doctest::CurrentTestCaseStats& /*totals*/) override {}
  void subcase_start(const doctest::SubcaseSignature& /*started*/) override {}
  void subcase_end() override {}
  void test_case_skipped(const doctest::TestCaseData& /*filtered_out*/) override {}

 private:
  static void note(bool failed, doctest::assertType::Enum kind) {
    if (failed && (kind & doctest::assertType::is_warn) == 0) has_failed = true;
  }
};

// doctest passes when a filter selects nothing, as it would after a suite had been renamed.
bool each_pattern_ran(std::string_view argument, std::string_view option,
                      const std::vector<std::string>& names) {
  if (!argument.starts_with(option)) return true;
  std::istringstream patterns{std::string{argument.substr(option.size())}};
  for (std::string pattern; std::getline(patterns, pattern, ',');) {
    if (std::ranges::none_of(names, [&](const std::string& name) {
          return ::fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
        })) {
      std::cout << "no test matches " << option << pattern << '\n';
      return false;
    }
  }
  return true;
}

}  // namespace

void skip(const std::string& why) {
  std::cout << "skipped: " << why << '\n' << std::flush;
  std::_Exit(Progress::has_failed ? 1 : 77);  // CTest's SKIP_RETURN_CODE
}

std::string environment(const char* name, const char* otherwise) {
  const char* value = ::secure_getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

}  // namespace gbp::test

int main(int argc, char** argv) {
  using namespace gbp::test;
  const std::string version = environment("GBP_TEST_OPENSSL_VERSION", "");
  if (!std::string_view{OpenSSL_version(OPENSSL_VERSION_STRING)}.starts_with(version)) {
    skip("this is not OpenSSL " + version + "x; GBP_OPENSSL35 names its prefix");
  }

  // Tests capture the provider's log by replacing standard error, which it would otherwise notice.
  ::setenv("GBP_LOG", "stderr", 0);  // NOLINT(concurrency-mt-unsafe): one thread
  doctest::registerReporter<Progress>("progress", 0, /*isReporter=*/false);
  doctest::Context context{argc, argv};
  const int status = context.run();
  if (context.shouldExit()) return status;  // as after --list-test-cases
  bool has_run = !Progress::cases.empty();
  if (!has_run) std::cout << "no test ran\n";
  for (const std::string_view argument : std::span{argv, static_cast<std::size_t>(argc)}) {
    has_run = has_run && each_pattern_ran(argument, "--test-suite=", Progress::suites) &&
              each_pattern_ran(argument, "--test-case=", Progress::cases);
  }
  return has_run ? status : 1;
}
