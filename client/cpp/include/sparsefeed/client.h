// Chess positions from a sparsefeed server. docs/clients.md has an example, and explains the
// options.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)

namespace sparsefeed::client {

class Error : public std::runtime_error {
 public:
  enum class Code {
    kInvalidArgument,
    kNotFound,
    kForbidden,
    kMismatch,
    kDamage,
    kLimit,
    kUnavailable,
    kServer
  };

  Error(Code code, const std::string& message) : std::runtime_error(message), code_(code) {}

  Code code() const { return code_; }

 private:
  Code code_;
};

enum class Convention { kNnue2026, kNnue2025 };

// What is unset has the convention's default.
struct Filter {
  struct PlyPoint {
    double x = 0;
    double y = 0;
  };

  std::optional<bool> filtered;
  std::optional<int> random_fen_skipping;
  std::optional<bool> wld_filtered;
  std::optional<int> early_fen_skipping;
  std::optional<int> soft_early_fen_skipping;
  std::optional<int> simple_eval_skipping;
  std::optional<std::array<double, 5>> pc_y;
  std::optional<std::array<PlyPoint, 4>> ply_curve;
  std::optional<bool> skip_no_score;
  std::optional<bool> skip_placeholder_zero;
  std::optional<bool> balance_piece_counts;
};

// Brings the piece counts toward a target, in place of a Filter's balancing.
struct Balance {
  std::array<double, 33> target{};  // for 0 to 32 pieces
  double factor = 0.5;
};

struct Source {
  std::vector<std::string> patterns;
  double weight = 1;
  uint64_t last = 0;  // take only this many files of each pattern, the last by name; 0 for all
  // Each in place of the stream's.
  std::optional<Filter> filter;
  std::string keep;
};

// What the bytes of some files do not say. docs/position-files.md has the rules.
struct Interpretation {
  std::string format;  // empty to detect it
  std::optional<double> score_scale;
  std::optional<std::string> result_view;  // "white" or "side_to_move"
  // What stands in where an entry has none.
  std::optional<std::string> fill_move;  // only "0000"
  std::optional<int> fill_score;
  std::optional<int> fill_ply;
  std::optional<int> fill_result;
  std::optional<double> pawn;             // what a pawn is in the files' scores
  std::optional<std::string> score_view;  // "white" or "side_to_move"
  std::optional<bool> round_results;
};

// Data that the server's configuration names. Give `name` to a stream as its only pattern.
struct Dataset {
  std::string name;
  std::string description;
  std::vector<Source> sources;
};

struct StreamOptions {
  // If the only pattern is a dataset's name, the dataset gives the filter, keep, balance, part and
  // split that are not set here.
  std::vector<Source> sources;
  std::map<std::string, Interpretation> interpretations;  // by pattern
  Convention convention = Convention::kNnue2026;
  std::optional<Filter> filter;
  uint32_t batch_size = 16384;
  uint64_t seed = 0;
  bool cyclic = true;
  bool shuffle = true;
  uint64_t shuffle_window = uint64_t{1} << 20;
  std::string part;                            // "train", "val" or "test"; empty for all
  std::optional<std::array<double, 3>> split;  // by default 0.98, 0.01, 0.01
  uint32_t rank = 0;
  uint32_t world_size = 1;
  bool drop_last = false;
  bool stop_at_damage = false;
  std::string resume;  // a stream's state()
  std::string keep;    // an expression, as in docs/expressions.md; empty for none
  std::optional<Balance> balance;
  bool split_by_game = false;
  std::optional<uint64_t> limit;  // end after this many positions, of all ranks together
  // Lets `resume` have other weights, rules or files, as a new stage. Each rank settles it alone.
  bool adopt_changes = false;
  // Keeps what random_fen_skipping = n would drop, in a window n + 1 times as large.
  bool defer_skipped = false;
};

struct Features {
  std::string names;
  std::vector<uint32_t> king_buckets;
  bool side_to_move_first = false;  // else White's row is the first
  uint32_t output_buckets = 0;
  // In place of `names`, the path on this machine of what the Python client's save() has written.
  std::string file;
  bool boards = false;                         // with this, it needs neither
  std::map<std::string, std::string> columns;  // expressions by name; likewise
};

// Positions as a network's inputs, unpadded. Copies share the memory.
struct Batch {
  size_t size() const { return score.size(); }

  // Each fills size() * width numbers, row by row. The padding is -1 for indices and 0 for values.
  void pad_first_rows(std::span<int32_t> out) const;
  void pad_second_rows(std::span<int32_t> out) const;
  // The first rows', and without a features file the others' too.
  void pad_values(std::span<float> out) const;
  void pad_second_values(std::span<float> out) const;

  uint32_t num_inputs = 0;
  uint32_t width = 0;
  std::vector<uint32_t> block_offsets;

  // As positions.proto describes them. `values` and `output_bucket` may be empty.
  std::span<const uint8_t> counts;
  std::span<const uint16_t> first_indices;
  std::span<const uint16_t> second_indices;
  std::span<const uint8_t> values;
  std::span<const int16_t> score;
  std::span<const int8_t> result;
  std::span<const uint8_t> white_to_move;
  std::span<const uint8_t> piece_count;
  std::span<const uint8_t> output_bucket;

  std::shared_ptr<const void> memory;

  std::span<const int8_t> boards;  // if asked for
  // Only for a features file. Where the first two are empty, the first rows' serve both. The
  // wide indices take the place of the others where a set has more than 65,535 inputs.
  std::span<const uint8_t> second_counts;
  std::span<const uint8_t> second_values;
  std::span<const uint32_t> wide_first_indices;
  std::span<const uint32_t> wide_second_indices;

  // By name. A column is among the first if its expression can only be whole, or true or false.
  std::map<std::string, std::span<const int64_t>> whole_columns;
  std::map<std::string, std::span<const float>> real_columns;
};

// Positions as text. Copies share the memory.
struct FenBatch {
  size_t size() const { return fens.size(); }

  std::vector<std::string_view> fens;
  std::vector<std::string_view> moves;
  std::span<const int16_t> score;
  std::span<const uint16_t> ply;
  std::span<const int8_t> result;

  std::shared_ptr<const void> memory;
};

namespace detail {
class Connection;
class Reader;
}  // namespace detail

// It reconnects by itself and goes on where it was. Only `cancel` is thread-safe.
template <class BatchType>
class Stream {
 public:
  explicit Stream(std::unique_ptr<detail::Reader> reader);
  Stream(Stream&&) noexcept;
  Stream& operator=(Stream&&) noexcept;
  ~Stream();

  // None at the end, and after `cancel`.
  std::optional<BatchType> next();

  // Where it stands after the last batch, as the JSON of the Python client's state_dict().
  std::string state() const;

  // How long `next` has had to wait in all, not counting the first batch.
  std::chrono::duration<double> waited() const;

  void cancel();

 private:
  std::unique_ptr<detail::Reader> reader_;
};

struct ConnectOptions {
  std::chrono::milliseconds reconnect_timeout = std::chrono::minutes(5);
  std::chrono::milliseconds keepalive = std::chrono::seconds(30);
  // Also gets a slow opening's progress. By default it prints to standard error.
  std::function<void(const std::string&)> on_warning;

  // The last three are PEM text, and any of them turns TLS on. Each that is empty is read from the
  // file in SPARSEFEED_TOKEN_FILE, _TLS_CA_FILE, _TLS_CERT_FILE or _TLS_KEY_FILE, if that is set.
  std::string token;
  std::string trusted_certificates;
  std::string certificate;
  std::string private_key;

  // The name that the server's certificate must have, if not the address's. A token file from
  // `sparsefeed token add` gives it, with the certificate to trust.
  std::string server_name;
  // For a proxy or mesh that does the encrypting: a token may leave this machine without TLS, and
  // a token file's certificate goes unused. SPARSEFEED_PLAINTEXT=1 does the same.
  bool plaintext = false;

  // A label that the server's status, metrics and log show beside this client's streams. By default
  // SPARSEFEED_JOB, or else Slurm's job number or the program's name.
  std::string job;
};

struct LocalOptions {
  std::vector<std::string> roots = {"."};
  std::string job;      // clients on one host that give one name share the server
  std::string program;  // a path or a name on PATH; by default SPARSEFEED_BIN, or "sparsefeed"
  std::function<void(const std::string&)> on_warning;
};

// Copies share the connection, and streams keep it open. Thread-safe. Everything throws Error.
class Client {
 public:
  // One HOST:PORT or unix:PATH.
  static Client connect(const std::string& address, const ConnectOptions& options = {});

  // Starts a private server, which ends with the last process that uses it.
  static Client local(const LocalOptions& options = {});

  const std::string& address() const;

  std::vector<Dataset> datasets() const;

  Stream<Batch> positions(const StreamOptions& options, const Features& features) const;
  Stream<FenBatch> fens(const StreamOptions& options) const;

  // A fresh seed, the same for all ranks of one run of this job. Each must ask once.
  uint64_t join_job(const std::string& job, uint32_t rank) const;

 private:
  explicit Client(std::shared_ptr<detail::Connection> connection)
      : connection_(std::move(connection)) {}

  std::shared_ptr<detail::Connection> connection_;
};

}  // namespace sparsefeed::client

#pragma GCC visibility pop
