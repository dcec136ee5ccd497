#include "formats/records/records.h"

namespace sparsefeed::formats {

void report_record(EntrySink& sink, uint64_t offset, size_t record_bytes, const char* fault) {
  sink.report(offset, [&] {
    if (fault != nullptr) return fmt::format("the record at byte {} has {}", offset, fault);
    return fmt::format("the record at byte {} has fewer than {} bytes (an incomplete download?)",
                       offset, record_bytes);
  });
}

}  // namespace sparsefeed::formats
