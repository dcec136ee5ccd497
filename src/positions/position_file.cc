#include "positions/position_file.h"

#include <fmt/ranges.h>

#include <map>
#include <mutex>

#include "formats/catalog.h"
#include "formats/label_check.h"
#include "storage/unwrapped_file.h"

namespace sparsefeed::stream {
namespace {

// Damaged text further into a file is placed by byte: counting the lines would hold up a worker.
constexpr uint64_t kNumberedBlocks = 1024;

std::string for_shell(const std::string& path) {
  std::string word = "'";
  for (const char letter : path) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

[[noreturn]] void fail_too_large(const std::string& name, const formats::Detection& detection) {
  const formats::Format& format = *detection.format;
  // viriformat holds all that a PGN gives, and EPD needs no field.
  const formats::Format& target = format.make_writer == nullptr       ? formats::viri::format()
                                  : detection.fields == format.fields ? format
                                                                      : formats::epd::format();
  std::filesystem::path output = std::filesystem::path(name).replace_extension();
  output.replace_extension(fmt::format("unpacked{}", target.extensions.front()));
  fail(ErrorKind::kLimit,
       "{0}: a stream holds compressed and UTF-16 files in memory, and with this one they come to "
       "more than {1} MiB or a quarter of the server's memory; unpack it with: "
       "sparsefeed export {2} --format {5} --output {3} --to {4}",
       name, kMostUnwrappedBytes >> 20, for_shell(name), for_shell(output), target.name,
       format.name);
}

}  // namespace

// What it takes work to learn about a file. The ranks of a job all open it at once, and a client
// that deals a stream to replicas opens it anew for every window, so this is shared.
class PositionFile::Contents {
 public:
  static std::shared_ptr<Contents> of(const ListedFile& file,
                                      const formats::Interpretation& interpretation) {
    static std::mutex mutex;
    static std::map<std::string, std::weak_ptr<Contents>> known;
    static size_t next_sweep = 0;
    const std::string key = fmt::format(
        "{} {} {} {} {} {} {} {}\n{}", file.id, file.stamp.inode, file.stamp.modified_ns,
        interpretation.format, interpretation.describe(), interpretation.describe_permissions(),
        interpretation.checks_labels, file.location.name, file.location.path.native());
    const std::lock_guard lock(mutex);
    if (known.size() >= next_sweep) {
      std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
      next_sweep = 2 * known.size() + 64;
    }
    std::shared_ptr<Contents> contents = known[key].lock();
    if (!contents) known[key] = contents = std::make_shared<Contents>();
    return contents;
  }

  // The members stay as they are once this has returned.
  void learn(const ListedFile& listed, const formats::Interpretation& interpretation,
             uint64_t room) {
    const std::lock_guard lock(mutex_);
    if (block_index) return;
    const DiskFile file = listed.open();
    std::unique_ptr<formats::UnwrappedFile> wrapped = formats::UnwrappedFile::open(file);
    const ByteSource& bytes = wrapped ? static_cast<const ByteSource&>(*wrapped) : file;
    constexpr auto kQuoting = formats::Quoting::kOnlyPositions;
    detection = wrapped ? wrapped->detect(interpretation, kQuoting)
                        : formats::detect(file, interpretation, kQuoting);
    size = file.size();
    if (wrapped) {
      // Only UTF-16 shrinks on being unwrapped.
      size = size / 2 > room ? size : wrapped->size_up_to(room + 1);
      if (size > room) fail_too_large(file.name(), detection);
      // A checksum that fails leaves every byte in doubt.
      wrapped->throw_fault();
      listed.open();
    }
    check_labels(bytes, size, detection, interpretation);
    auto found = std::make_unique<formats::BlockIndex>(detection.format->next_index_entry);
    if (detection.format->next_index_entry != nullptr && !detection.format->is_text && size > 0) {
      found->of({.file = &bytes, .index = formats::block_count(size) - 1});
    }
    unwrapped = std::move(wrapped);
    block_index = std::move(found);
  }

  formats::Detection detection;
  uint64_t size = 0;
  std::unique_ptr<const formats::UnwrappedFile> unwrapped;
  std::unique_ptr<formats::BlockIndex> block_index;

 private:
  std::mutex mutex_;
};

PositionFile::PositionFile(ListedFile listed,
                           std::shared_ptr<const formats::Interpretation> interpretation,
                           uint64_t room)
    : ListedFile(std::move(listed)),
      interpretation_(std::move(interpretation)),
      contents_(Contents::of(*this, *interpretation_)) {
  contents_->learn(*this, *interpretation_, room);
  if (unwrapped_bytes() > room) fail_too_large(location.name, detection());
}

const formats::Detection& PositionFile::detection() const { return contents_->detection; }

uint64_t PositionFile::size() const { return contents_->size; }

uint64_t PositionFile::unwrapped_bytes() const { return contents_->unwrapped ? size() : 0; }

formats::Block PositionFile::block(uint64_t index, uint64_t key,
                                   std::optional<DiskFile>& opened) const {
  const ByteSource* bytes = contents_->unwrapped.get();
  if (bytes == nullptr) bytes = opened ? &*opened : &opened.emplace(location, stamp, id);
  const bool too_far = detection().format->is_text && index >= kNumberedBlocks;
  return {bytes, index, key, interpretation_.get(),
          too_far ? nullptr : contents_->block_index.get()};
}

}  // namespace sparsefeed::stream
