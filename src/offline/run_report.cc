#include "offline/run_report.h"

#include <fmt/format.h>
#include <sys/utsname.h>

#include "base/cpu.h"
#include "base/resources.h"

namespace sparsefeed::offline {
namespace {

constexpr int kReportVersion = 1;

Json machine() {
  utsname names{};
  ::uname(&names);
  return {{"host", std::string(names.nodename)},
          {"system", fmt::format("{} {} {}", names.sysname, names.release, names.machine)},
          {"cpu_level", to_string(cpu_level())},
          {"cpus", usable_cpus()},
          {"memory_bytes", usable_memory()}};
}

}  // namespace

std::string report_text(Json results, const std::string& kind, const Json& times) {
  results.update({{"version", kReportVersion},
                  {"kind", kind},
                  {"program", {{"name", "sparsefeed"}, {"version", SPARSEFEED_VERSION}}},
                  {"machine", machine()},
                  {"time", times}});
  return to_text(results);
}

}  // namespace sparsefeed::offline
