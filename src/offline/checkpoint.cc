#include "offline/checkpoint.h"

#include <xxhash.h>

#include <array>
#include <ctime>

#include "base/error.h"
#include "offline/output_file.h"
#include "offline/paths.h"

namespace sparsefeed::offline {
namespace {

std::string checksum(const Json& value) {
  const std::string text = to_text(value);
  return fmt::format("{:016x}", XXH64(text.data(), text.size(), 0));
}

std::string time_now() {
  const std::time_t now = std::time(nullptr);
  std::tm fields{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%TZ", ::gmtime_r(&now, &fields));
  return text.data();
}

}  // namespace

Checkpoint::Checkpoint(std::filesystem::path file, int version, Terminal& terminal)
    : file_(std::move(file)), version_(version) {
  contents_ = {{"started", time_now()}, {"seconds", 0}, {"sittings", 0}, {"state", nullptr}};
  if (is_taken(file_)) {
    Json saved = read_json(file_);
    // Release 1 wrote no version.
    if (saved.is_object() && saved.value("version", Json(1)) != version_) {
      terminal.warn(file_.string() + ": it is of another version, so its work is done again");
      remove_tree(file_);
    } else if (!saved.is_object() || saved["checksum"] != checksum(saved["contents"])) {
      fail(ErrorKind::kDamaged, "{}: it is damaged; start over with --force", file_.string());
    } else {
      contents_ = saved["contents"];
    }
  }
  earlier_seconds_ = contents_["seconds"];
  contents_["sittings"] = contents_["sittings"].get<int>() + 1;
}

void Checkpoint::save(Json state) {
  contents_["state"] = std::move(state);
  contents_["seconds"] = seconds();
  publish_text(
      file_,
      to_text({{"version", version_}, {"contents", contents_}, {"checksum", checksum(contents_)}}));
}

Json Checkpoint::times() const {
  return {{"started", contents_.at("started")},
          {"finished", time_now()},
          {"seconds", seconds()},
          {"sittings", contents_.at("sittings")}};
}

double Checkpoint::seconds() const {
  return earlier_seconds_ + std::chrono::duration<double>(Clock::now() - began_).count();
}

}  // namespace sparsefeed::offline
