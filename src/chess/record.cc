#include "chess/record.h"

#include "base/cpu.h"

namespace sparsefeed::chess {
namespace {

#ifdef __x86_64__
[[gnu::target("bmi2"), gnu::flatten]] void pack_with_pext(const Entry& entry, Record& record) {
  pack_with<Bmi2Kit>(entry, record);
}

[[gnu::target("bmi2"), gnu::flatten]] Entry unpack_with_pdep(const Record& record) {
  return unpack_with<Bmi2Kit>(record);
}
#endif

}  // namespace

Record pack(const Entry& entry) {
  Record record;
  kPortablePacker(entry, record);
  return record;
}

Entry unpack(const Record& record) {
#ifdef __x86_64__
  static const bool use_pdep = has_fast_pext() && cpu_level() != CpuLevel::kPortable;
  if (use_pdep) return unpack_with_pdep(record);
#endif
  return unpack_with<PortableKit>(record);
}

Packer fastest_packer() {
#ifdef __x86_64__
  if (has_fast_pext()) return pack_with_pext;
#endif
  return kPortablePacker;
}

}  // namespace sparsefeed::chess
