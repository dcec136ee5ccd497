#include "storage/tar.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>
#include <vector>

#include "base/error.h"

namespace sparsefeed {
namespace {

// Without a limit, an archive of other files would be read to its end before it is refused.
constexpr uint64_t kMostBytesWithoutPgn = 256 << 20;

// As in a file of its own, a member's titles must end within so many bytes.
constexpr size_t kTitleBytes = 4096;

// Where the lines start that come before a member's first game, or before what is left of one.
std::vector<size_t> find_titles(std::string_view head) {
  constexpr std::array<std::string_view, 8> kOfGames = {"\"]",     "}",  " 1-0",  " 0-1",
                                                        "1/2-1/2", " *", "[pgn]", "[PGN]"};
  const auto is_control = [](uint8_t byte) { return byte < '\t' || (byte > '\r' && byte < ' '); };
  std::vector<size_t> starts;
  for (size_t at = 0, end = 0; at < head.size(); at = end + 1) {
    end = std::min(head.find_first_of("\r\n", at), head.size());
    std::string_view line = head.substr(at, end - at);
    if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    if (line.empty() || line.find_first_of("#;%") == 0 || line.starts_with("//")) continue;
    const auto has = [&](std::string_view part) { return line.find(part) != line.npos; };
    if (line[0] == '[' || line[0] == '{' || line.starts_with("1.") ||
        std::ranges::any_of(kOfGames, has) || std::ranges::any_of(line, is_control)) {
      return starts;
    }
    starts.push_back(at);
  }
  return {};
}

// The archive's members as they are stored, through libarchive.
class Members {
 public:
  explicit Members(std::unique_ptr<Decoder> input) : input_(std::move(input)) {
    if (!archive_) throw std::bad_alloc();
    archive_read_support_format_tar(archive_.get());
    archive_read_set_format_option(archive_.get(), "tar", "read_concatenated_archives", "1");
  }

  // The next regular file's name, or none at the end.
  std::optional<std::string> next(const File& stored) {
    stored_ = &stored;
    if (!std::exchange(is_open_, true))
      check(archive_read_open(archive_.get(), this, nullptr, supply, nullptr));
    for (archive_entry* entry = nullptr;;) {
      if (check(archive_read_next_header(archive_.get(), &entry)) == ARCHIVE_EOF)
        return std::nullopt;
      const char* name = archive_entry_pathname(entry);
      if (archive_entry_filetype(entry) == AE_IFREG) return name != nullptr ? name : "";
    }
  }

  size_t read(const File& stored, std::span<uint8_t> out) {
    stored_ = &stored;
    return check(archive_read_data(archive_.get(), out.data(), out.size()));
  }

  void expect_pgn_anew() { without_pgn_ = 0; }
  const Decoder& input() const { return *input_; }

 private:
  // No exception may pass through the library.
  static la_ssize_t supply(archive* /*archive*/, void* members, const void** bytes) {
    Members& self = *static_cast<Members*>(members);
    try {
      *bytes = self.buffer_.data();
      const size_t count = self.input_->pull(*self.stored_, self.buffer_);
      self.without_pgn_ += count;
      if (self.without_pgn_ > kMostBytesWithoutPgn)
        fail(ErrorKind::kDamaged, "256 MiB of it hold no PGN file; unpack it");
      return static_cast<la_ssize_t>(count);
    } catch (...) {
      self.error_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  // A warning is about a member's name or owner.
  la_ssize_t check(la_ssize_t status) const {
    if (error_) std::rethrow_exception(error_);
    if (status >= 0 || status == ARCHIVE_WARN) return std::max<la_ssize_t>(status, 0);
    const char* cause = archive_error_string(archive_.get());
    fail(ErrorKind::kDamaged, "libarchive says {}", quote(cause != nullptr ? cause : ""));
  }

  std::unique_ptr<Decoder> input_;
  std::vector<uint8_t> buffer_ = std::vector<uint8_t>(64 << 10);
  const File* stored_ = nullptr;  // for the length of a call
  bool is_open_ = false;
  uint64_t without_pgn_ = 0;
  std::exception_ptr error_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
};

// The current member's bytes.
class Member final : public Decoder {
 public:
  explicit Member(Members& members) : members_(members) {}

  size_t pull(const File& stored, std::span<uint8_t> out) override {
    return members_.read(stored, out);
  }

  uint64_t taken() const override { return members_.input().taken(); }
  uint64_t window_bytes() const override { return 0; }

 private:
  Members& members_;
};

class Untar final : public Decoder {
 public:
  Untar(std::unique_ptr<Decoder> input, MemberOpener open)
      : members_(std::move(input)), open_(open) {}

  size_t pull(const File& stored, std::span<uint8_t> out) override {
    while (between_.empty()) {
      if (contents_) {
        if (const size_t count = in_member([&] { return contents_->pull(stored, out); })) {
          members_.expect_pgn_anew();
          comment_out_titles(out.first(count));
          return count;
        }
        contents_.reset();
        between_ = "\n\n";
      } else if (has_ended_ || !open_next(stored)) {
        has_ended_ = true;
        if (!has_pgn_) fail(ErrorKind::kDamaged, "it holds no PGN file; unpack it");
        return 0;
      }
    }
    const size_t count = std::min(out.size(), between_.size());
    std::copy_n(between_.begin(), count, out.begin());
    between_.remove_prefix(count);
    return count;
  }

  uint64_t taken() const override { return members_.input().taken(); }
  uint64_t window_bytes() const override {
    return members_.input().window_bytes() + (contents_ ? contents_->window_bytes() : 0);
  }

 private:
  bool open_next(const File& stored) {
    const std::optional<std::string> name = members_.next(stored);
    if (!name) return false;
    name_ = *name;
    // macOS adds a hidden "._NAME" for each file.
    if (std::filesystem::path(name_).filename().string().starts_with('.')) return true;
    contents_ = in_member([&] { return open_(stored, name_, std::make_unique<Member>(members_)); });
    has_pgn_ = has_pgn_ || contents_;
    if (!contents_) {
      between_ = kLeftOutMember;
      return true;
    }
    std::string head;
    contents_ = in_member([&] { return peek(stored, std::move(contents_), kTitleBytes, head); });
    titles_ = find_titles(head);
    given_ = 0;
    return true;
  }

  // A reader looks for titles only where the whole text starts. No byte or line moves by this.
  void comment_out_titles(std::span<uint8_t> bytes) {
    for (const size_t start : titles_) {
      if (start >= given_ && start - given_ < bytes.size()) bytes[start - given_] = '%';
    }
    given_ += bytes.size();
  }

  // Names the member in a fault.
  template <class Work>
  std::invoke_result_t<Work> in_member(const Work& work) const {
    try {
      return work();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kDamaged) throw;
      fail(ErrorKind::kDamaged, "in its member {}, {}", quote(name_), error.what());
    }
  }

  Members members_;
  MemberOpener open_;
  std::string name_;
  std::unique_ptr<Decoder> contents_;  // null between members
  std::string_view between_;           // what comes before the next member
  std::vector<size_t> titles_;         // where they start in the member
  uint64_t given_ = 0;                 // of the member
  bool has_pgn_ = false;
  bool has_ended_ = false;
};

}  // namespace

bool starts_like_tar(std::string_view head) {
  constexpr size_t kMagicAt = 257;
  const std::string_view magic = head.substr(std::min(kMagicAt, head.size()), 8);
  return magic == std::string_view(
                      "ustar\0"
                      "00",
                      8) ||
         magic == std::string_view("ustar  \0", 8);
}

std::unique_ptr<Decoder> untar(std::unique_ptr<Decoder> input, MemberOpener open) {
  return std::make_unique<Untar>(std::move(input), open);
}

}  // namespace sparsefeed
