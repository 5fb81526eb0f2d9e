// doctest's main, and a listener that counts skips: doctest itself takes a test that ends early for a pass.

#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "support/environment.hpp"
#include "support/puppet_gateway.hpp"

namespace cordon::test {
namespace {

std::string skip_reason;

class Tally : public doctest::IReporter {
 public:
  explicit Tally(const doctest::ContextOptions& options) : out_(*options.cout) {}

  void test_case_start(const doctest::TestCaseData& test) override {
    name_ = test.m_name;
    skip_reason.clear();
  }

  void test_case_end(const doctest::CurrentTestCaseStats& stats) override {
    if (stats.failure_flags != 0) {
      ++failed_;
    } else if (skip_reason.empty()) {
      ++passed_;
    } else {
      ++skipped_;
      out_ << "skipped: " << name_ << " (" << skip_reason << ")\n";
    }
  }

  /// In the words of node's runner, so that tests/run adds up both alike.
  void test_run_end(const doctest::TestRunStats& /*stats*/) override {
    out_ << "# pass " << passed_ << "\n# fail " << failed_ << "\n# skipped " << skipped_ << "\n";
  }

  void report_query(const doctest::QueryData& /*query*/) override {}
  void test_run_start() override {}
  void test_case_reenter(const doctest::TestCaseData& /*test*/) override {}
  void test_case_exception(const doctest::TestCaseException& /*exception*/) override {}
  void subcase_start(const doctest::SubcaseSignature& /*subcase*/) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData& /*assertion*/) override {}
  void log_message(const doctest::MessageData& /*message*/) override {}
  void test_case_skipped(const doctest::TestCaseData& /*test*/) override {}

 private:
  std::ostream& out_;
  std::string name_;
  int passed_ = 0;
  int failed_ = 0;
  int skipped_ = 0;
};

REGISTER_LISTENER("tally", 1, Tally);

}  // namespace

void note_skip(const char* reason) { skip_reason = reason; }

}  // namespace cordon::test

int main(int count, char** arguments) {
  // GatewayProcess starts its own program with this word.
  if (count == 2 && std::string_view(arguments[1]) == "gateway") return cordon::test::run_puppet_gateway();
  return doctest::Context(count, arguments).run();
}
