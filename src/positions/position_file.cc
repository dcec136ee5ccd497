#include "positions/position_file.h"

#include "storage/roots.h"
#include "storage/unwrapped_file.h"

namespace sparsefeed::positions {
namespace {

// Where a fault in the wrapping explains why the format cannot be told, that is the error.
formats::Detection detect_within(const UnwrappedFile& contents,
                                 const formats::Interpretation& interpretation,
                                 formats::Quoting quoting) {
  const auto throw_fault = [&] {
    if (const std::optional<Damage> fault = contents.fault())
      throw Error(ErrorKind::kDamaged, fault->message());
  };
  if (contents.size_up_to(1) == 0) throw_fault();
  try {
    return formats::detect(contents, interpretation, quoting);
  } catch (const Error&) {
    throw_fault();
    throw;
  }
}

}  // namespace

PositionFile PositionFile::examine(ListedFile listed,
                                   std::shared_ptr<const formats::Interpretation> interpretation,
                                   formats::Quoting quoting) {
  const std::unique_ptr<StoredFile> stored = listed.open();
  PositionFile file{std::move(listed), std::move(interpretation)};
  file.wrapping = Wrapping::of(*stored);
  if (file.wrapping) {
    const UnwrappedFile contents(*stored, *file.wrapping);
    file.detection = detect_within(contents, *file.interpretation, quoting);
    if (contents.size_up_to(1) == 0) file.size = 0;
  } else {
    file.detection = formats::detect(*stored, *file.interpretation, quoting);
    file.size = stored->size();
  }
  return file;
}

PositionFile PositionFile::examine_local(const FileLocation& location,
                                         const formats::Interpretation& interpretation) {
  interpretation.validate();
  const std::unique_ptr<StoredFile> stored = local_files().open(location);
  return examine({&local_files(), location, stored->stamp(), file_id(*stored)},
                 std::make_shared<formats::Interpretation>(interpretation),
                 formats::Quoting::kAnyFile);
}

void PositionFile::require(const formats::Needs& needs) const {
  formats::require(needs, location.name, detection, *interpretation);
}

}  // namespace sparsefeed::positions
