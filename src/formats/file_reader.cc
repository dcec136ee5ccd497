#include "formats/file_reader.h"

#include "formats/label_check.h"
#include "formats/text/text_block.h"
#include "storage/unwrapped_file.h"

namespace sparsefeed::formats {

FileReader::FileReader(const FileLocation& location, Interpretation interpretation)
    : interpretation_((interpretation.validate(), std::move(interpretation))),
      stored_(location),
      unwrapped_(UnwrappedFile::open(stored_)),
      detection_(unwrapped_ ? unwrapped_->detect(interpretation_)
                            : detect(stored_, interpretation_)),
      block_index_(detection_.format->next_index_entry) {}

FileReader::~FileReader() = default;

const ByteSource& FileReader::bytes() const {
  return unwrapped_ ? static_cast<const ByteSource&>(*unwrapped_) : stored_;
}

Block FileReader::block_at(const Request& request) const {
  return {&bytes(), request.index, request.key, &interpretation_, &block_index_};
}

std::string FileReader::wrapping() const { return unwrapped_ ? unwrapped_->wrapping() : ""; }

void FileReader::require(const Needs& needs) const {
  formats::require(needs, stored_.name(), detection_, interpretation_);
}

void FileReader::check_labels() const {
  formats::check_labels(bytes(), unwrapped_ ? std::nullopt : std::optional(stored_.size()),
                        detection_, interpretation_);
}

std::optional<uint64_t> FileReader::block_count() const {
  return unwrapped_ ? std::nullopt : std::optional(formats::block_count(stored_.size()));
}

bool FileReader::has_block(uint64_t index) const {
  return bytes().size_up_to(index * kBlockBytes + 1) > index * kBlockBytes;
}

void FileReader::release_before(uint64_t index) {
  if (!unwrapped_) return;
  while (released_ < index && has_block(released_)) {
    const Block next = block_at({++released_});
    // This is the last chance to walk through those bytes.
    if (format().next_index_entry != nullptr) block_index_.of(next);
    unwrapped_->release_before(next.begin() - kLookBehind);
  }
}

uint64_t FileReader::stored_bytes_before(uint64_t index) const {
  const double ratio = unwrapped_ ? unwrapped_->ratio() : 1;
  return stored_.size_up_to(
      static_cast<uint64_t>(static_cast<double>(index * kBlockBytes) * ratio));
}

std::vector<BlockContents> FileReader::read(std::span<const Request> requests,
                                            const ReadOptions& options) const {
  std::vector<Block> blocks;
  blocks.reserve(requests.size());
  for (const Request& request : requests) blocks.push_back(block_at(request));
  std::vector<BlockContents> contents = format().read(blocks, options);
  for (size_t i = 0; unwrapped_ && i < blocks.size(); ++i) {
    if (has_block(blocks[i].index + 1)) continue;
    if (const std::optional<Damage> fault = unwrapped_->fault()) {
      contents[i].damage.push_back(*fault);
      ++contents[i].faults;
    }
  }
  return contents;
}

}  // namespace sparsefeed::formats
