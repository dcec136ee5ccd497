#include "positions/file_reader.h"

#include <map>
#include <set>

#include "formats/label_check.h"
#include "formats/text/text_block.h"
#include "storage/unpacking.h"
#include "storage/unwrapped_file.h"

namespace sparsefeed::positions {

using formats::kBlockBytes;

std::vector<formats::BlockContents> FileReader::read(std::span<const Request> requests,
                                                     const formats::ReadOptions& options) {
  struct Group {
    std::vector<formats::Block> blocks;
    std::vector<size_t> places;
  };
  std::map<const formats::Format*, Group> groups;
  std::set<const FileReader*> readers;
  for (size_t place = 0; const auto& [reader, index, key] : requests) {
    Group& group = groups[&reader->file_.format()];
    group.blocks.push_back(reader->block_at(index, key));
    group.places.push_back(place++);
    readers.insert(reader);
  }
  std::vector<formats::BlockContents> contents(requests.size());
  for (const auto& [format, group] : groups) {
    std::vector<formats::BlockContents> results = format->read(group.blocks, options);
    for (size_t i = 0; i < results.size(); ++i) contents[group.places[i]] = std::move(results[i]);
  }
  for (size_t i = 0; i < requests.size(); ++i) {
    const FileReader& reader = *requests[i].reader;
    const std::optional<Wrapping>& wrapping = reader.file_.wrapping;
    if (wrapping && wrapping->encoding == Wrapping::Encoding::kTar) contents[i].is_new = true;
    if (!reader.unwrapped_ || reader.has_block(requests[i].index + 1)) continue;
    if (const std::optional<Damage> fault = reader.unwrapped_->fault()) {
      contents[i].damage.push_back(*fault);
      ++contents[i].faults;
    }
  }
  for (const FileReader* reader : readers) {
    if (!reader->file_.unpacked) reader->file_.open();
  }
  return contents;
}

FileReader::FileReader(const PositionFile& file, uint64_t numbered_blocks)
    : file_(file), numbered_blocks_(numbered_blocks), own_index_(file.format().next_index_entry) {
  if (file.unpacked) {
    opened_ = file.unpacked->open(file.location.name);
    return;
  }
  opened_ = file.open();
  if (file.wrapping) unwrapped_ = std::make_unique<UnwrappedFile>(*opened_, *file.wrapping);
}

FileReader::~FileReader() = default;

const ByteSource& FileReader::contents() const {
  return unwrapped_ ? static_cast<const ByteSource&>(*unwrapped_) : *opened_;
}

formats::Block FileReader::block_at(uint64_t index, uint64_t key) const {
  formats::BlockIndex* block_index = file_.index ? file_.index.get() : &own_index_;
  if (file_.format().is_text && index >= numbered_blocks_) block_index = nullptr;
  return {&contents(),
          index,
          key,
          file_.interpretation.get(),
          block_index,
          kBlockBytes,
          file_.detection.layout.get()};
}

void FileReader::check_labels() const {
  formats::check_labels(contents(), unwrapped_ ? std::nullopt : std::optional(opened_->size()),
                        file_.detection, *file_.interpretation);
}

bool FileReader::has_block(uint64_t index) const {
  return contents().size_up_to(index * kBlockBytes + 1) > index * kBlockBytes;
}

void FileReader::release_before(uint64_t index) {
  if (!unwrapped_) return;
  while (released_ < index && has_block(released_)) {
    const formats::Block next = block_at(++released_, 0);
    // This is the last chance to walk through those bytes.
    if (file_.format().next_index_entry != nullptr) own_index_.of(next);
    unwrapped_->release_before(next.begin() - formats::kLookBehind);
  }
}

uint64_t FileReader::stored_bytes_before(uint64_t index) const {
  const double ratio = unwrapped_ ? unwrapped_->ratio() : 1;
  return opened_->size_up_to(
      static_cast<uint64_t>(static_cast<double>(index * kBlockBytes) * ratio));
}

}  // namespace sparsefeed::positions
