#include <gtest/gtest.h>

#include <random>

#include "remote/download_set.h"
#include "support/errors.h"
#include "support/files.h"

namespace sparsefeed::remote {
namespace {

constexpr size_t kMiB = 1 << 20;

// Gives the front of one text as each of its files, and misbehaves at random.
class MoodyService final : public Service {
 public:
  explicit MoodyService(unsigned seed) : random_(seed) {}

  static std::string_view contents(size_t size) {
    static const std::string all = [] {
      std::string text;
      // Its period shares no factor with a piece's size.
      for (int line = 0; line < 10'007; ++line) text += fmt::format("{:06}\n", line);
      while (text.size() < 20 * kMiB) text += text;
      return text;
    }();
    return std::string_view(all).substr(0, size);
  }

  std::string endpoint() const override { return ""; }
  void list(const Url&, const std::string&, bool, Connection&, const Visitor&) override {}
  std::optional<RemoteFile> look_up(const Url&, Connection&) override { return std::nullopt; }

  Link locate(const RemoteFile& file, Connection&) override {
    return {"", Checksum{Checksum::Kind::kSha256, sha256_hex(contents(file.size))}};
  }

  void read(const RemoteFile& file, const Link&, const std::string& range, Connection&,
            Receiver& receiver) override {
    if (is_down) fail(ErrorKind::kIo, "it is down");
    if (draw(8) == 0) throw StaleLink("expired");
    size_t start = std::stoull(range.substr(range.find('=') + 1));
    size_t end = std::stoull(range.substr(range.find('-') + 1)) + 1;
    Response response{206, {{"content-range", fmt::format("bytes {}-0/{}", start, file.size)}}};
    if (draw(5) == 0) std::tie(response.status, start, end) = std::tuple(200, 0, file.size);
    if (!receiver.begin(response)) return;
    for (std::string_view rest = contents(end).substr(start); !rest.empty();) {
      if (draw(40) == 0) throw Setback("cut");
      const std::string_view part = rest.substr(0, 1 + draw(kMiB));
      if (!receiver.take({reinterpret_cast<const uint8_t*>(part.data()), part.size()})) return;
      rest.remove_prefix(part.size());
    }
  }

  std::atomic<bool> is_down = false;

 private:
  size_t draw(size_t below) {
    const std::lock_guard lock(mutex_);
    return random_() % below;
  }

  std::mutex mutex_;
  std::mt19937 random_;
};

struct Fetcher {
  explicit Fetcher(unsigned seed) : service(seed) {}

  std::vector<Wanted> want(std::initializer_list<size_t> sizes) {
    std::vector<Wanted> files;
    for (const size_t size : sizes) {
      const RemoteFile file{Url::parse("s3://bucket/file"), size};
      files.push_back(
          {&service, file,
           std::make_shared<CachedCopy>(cache, CachedCopy::name_for(file, ""), size, false)});
    }
    return files;
  }

  std::shared_ptr<DownloadSet> start(const std::vector<Wanted>& files) {
    return DownloadSet::start(files, cache, {.connections = 4, .timeout = Seconds(0.001)}, threads);
  }

  test::TempFolder folder;
  DiskCache cache{{.folder = folder.path()}};
  MoodyService service;
  BackgroundThreads threads{8};
};

void await(const DownloadSet& set) {
  while (!set.is_done()) {
    const Progress progress = set.progress();
    EXPECT_LE(progress.done, progress.total);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

TEST(Download, TwoSetsOfTheSameFilesComeOutWholeWhateverTheServiceDoes) {
  for (unsigned seed = 0; seed < 3; ++seed) {
    Fetcher fetcher(seed);
    const std::vector<Wanted> files = fetcher.want({19 * kMiB + 1, 0, 1, kMiB, 9 * kMiB - 1});
    fetcher.start(files);  // and called off at once
    for (const auto& set : {fetcher.start(files), fetcher.start(files)}) await(*set);
    for (const Wanted& wanted : files) {
      const test::Bytes bytes = test::read_bytes(wanted.copy->path());
      const std::string_view copy(reinterpret_cast<const char*>(bytes.data()), bytes.size());
      EXPECT_TRUE(copy.starts_with(MoodyService::contents(wanted.file.size))) << seed;
    }
  }
}

TEST(Download, WhatAFailureLeavesCountsAsIdleAndCanBeCleared) {
  Fetcher fetcher(0);
  fetcher.service.is_down = true;
  EXPECT_ERROR(await(*fetcher.start(fetcher.want({kMiB}))), kIo, "s3://bucket/file: it is down");
  while (fetcher.cache.list().at(0).in_use) std::this_thread::yield();
  fetcher.cache.clear();
  EXPECT_TRUE(fetcher.cache.list().empty());
}

}  // namespace
}  // namespace sparsefeed::remote
