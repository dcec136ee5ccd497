#pragma once

#include <functional>
#include <memory>
#include <string>
#include <type_traits>

#include "stream/file_list.h"
#include "stream/for_each.h"

namespace sparsefeed::stream {

// A step that opens each HDF5 file for a few numbers. Streams of the same files with the same `how`
// share them, whatever their seed.
template <class Size, class Sizes = PerFile<Size>>
Step measure_files(const std::shared_ptr<const FileList>& list, const std::string& how,
                   std::function<Size(const ListedFile&)> measure,
                   std::type_identity_t<Then<Sizes>> then) {
  const auto make_job = [list, measure = std::move(measure)] {
    const std::vector<const ListedFile*> files = all_files(list->sources);
    auto sizes = std::make_shared<Sizes>(files.size());
    // One lane: opening is nearly all libhdf5, which runs on one thread at a time.
    return job_for_each({.activity = "opening the HDF5 files",
                         .count = files.size(),
                         .lanes = 1,
                         .work =
                             [list, files, sizes, measure](size_t i) {
                               sizes->values[i] = measure(*files[i]);
                               return WorkState::kDone;
                             },
                         .finish = [sizes] { return sizes; }});
  };
  return step<Sizes>(list->files_key + " " + how, make_job, std::move(then));
}

}  // namespace sparsefeed::stream
