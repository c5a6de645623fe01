#include <gbp/prometheus.hpp>

#include <array>
#include <string>

#include "check.hpp"

int main() {
  const gbp::Report::Operation sign{.name = "sign", .by_path = {5, 0, 0}, .stock = 9};
  const std::array reports{gbp::Report{.operations = {sign}},
                           gbp::Report{.pid = 42, .abandoned_jobs = 2}};
  const std::string text = gbp::to_prometheus(reports);
  for (const char* line :
       {"\n# TYPE gbp_operations_total counter\n",
        "\ngbp_operations_total{op=\"sign\",path=\"backend\"} 5\n",
        "\ngbp_stock_level{op=\"sign\"} 9\n", "\ngbp_abandoned_jobs_total{pid=\"42\"} 2\n"}) {
    CHECK(text.find(line) != std::string::npos);
  }
  return 0;
}
