#include "expression/evaluator.h"

#include "base/listed_chain.h"
#include "chess/fen.h"
#include "expression/arithmetic.h"
#include "expression/checks_avx2.h"
#include "expression/facts.h"
#include "expression/operations.h"

namespace sparsefeed::expression {
namespace {

using Register = Evaluator::Register;
using Failure = Evaluator::Failure;

constexpr size_t kWidth = Evaluator::kEntriesPerStep;

// The entries that a guard lets in. With a list of them, the CPU need not guess at each.
class Guarded {
 public:
  Guarded(const Register& guard, size_t size) {
    size_t count = 0;
    for (size_t i = 0; i < size; ++i) {
      entries_[count] = static_cast<uint8_t>(i);
      count += guard[i] != 0 ? 1 : 0;
    }
    count_ = count;
  }

  const uint8_t* begin() const { return entries_.data(); }
  const uint8_t* end() const { return entries_.data() + count_; }

 private:
  std::array<uint8_t, kWidth> entries_;
  size_t count_;
};

template <class BitKit>
void load_variable(Variable variable, const Entries& entries, const Register& guard,
                   Register& out) {
  const std::span<const chess::Record> records = entries.records;
  if (variable == Variable::kSource || variable == Variable::kPlaceholderZero) {
    out.fill(0);
    std::ranges::copy(variable == Variable::kSource ? entries.sources : entries.placeholder_zeros,
                      out.begin());
  }
  if (variable == Variable::kInCheck && !entries.checks.empty()) {
    std::ranges::copy(entries.checks, out.begin());
    return;
  }
  if constexpr (!std::is_same_v<BitKit, chess::PortableKit>) {
    if (variable == Variable::kInCheck)
      return find_checks_avx2(records.data(), Guarded(guard, records.size()), out.data());
  }
  with_variable<BitKit>(variable, [&](auto value_of) {
    if (info_of(variable).needs_board) {
      for (const size_t i : Guarded(guard, records.size())) out[i] = value_of(records[i]);
    } else {
      for (size_t i = 0; i < records.size(); ++i) out[i] = value_of(records[i]);
    }
  });
}

// Registers hold leftovers past the last entry and where a guard is 0. Steps take any operands.
template <class BitKit>
std::optional<Failure> run_steps(const Program& program, const Entries& entries,
                                 Register* registers) {
  const size_t size = entries.records.size();
  for (size_t slot = 0; slot < program.steps.size(); ++slot) {
    const Step& step = program.steps[slot];
    const Register& a = registers[step.operands[0]];
    const Register& b = registers[step.operands[1]];
    const Register& c = registers[step.operands[2]];
    Register& out = registers[slot];
    if (step.op == Op::kVariable) {
      load_variable<BitKit>(static_cast<Variable>(step.constant), entries, a, out);
    } else if (step.op == Op::kCount) {
      const PieceCounter<BitKit> count(std::bit_cast<PieceChoice>(step.constant));
      for (const size_t i : Guarded(a, size)) out[i] = count(entries.records[i], b[i]);
    } else if (step.op == Op::kRequire) {
      const auto fails = [&](size_t i) { return b[i] == 0 ? a[i] : 0; };
      Word any = 0;
      for (size_t i = 0; i < size; ++i) any |= fails(i);
      for (size_t i = 0; any != 0; ++i) {
        if (fails(i) != 0) return Failure{slot, i};
      }
    } else {
      with_operation(step, program, [&](auto function) {
        for (size_t i = 0; i < kWidth; ++i) out[i] = function(a[i], b[i], c[i]);
      });
    }
  }
  return std::nullopt;
}

[[gnu::flatten]] std::optional<Failure> run_portably(const Program& program, const Entries& entries,
                                                     Register* registers) {
  return run_steps<chess::PortableKit>(program, entries, registers);
}

#ifdef __x86_64__
[[gnu::target(SPARSEFEED_AVX2), gnu::flatten]] std::optional<Failure> run_with_avx2(
    const Program& program, const Entries& entries, Register* registers) {
  return run_steps<chess::Bmi2Kit>(program, entries, registers);
}
#endif

using Kernels = Dispatcher<CpuLevel, Evaluator::Kernel()>;

std::vector<Kernels::Handler> handlers() {
  std::vector all = {kernel_handler<Kernels>(CpuLevel::kPortable, [] { return &run_portably; })};
#ifdef __x86_64__
  if (has_fast_pext())
    all.push_back(kernel_handler<Kernels>(CpuLevel::kAvx2, [] { return &run_with_avx2; }));
#endif
  return all;
}

Kernels& kernels() {
  static Kernels dispatcher("evaluate expressions", ErrorKind::kInternal, handlers());
  return dispatcher;
}

const ListedChain kListed("expressions", kernels);

}  // namespace

Evaluator::Evaluator(const Expression& expression, CpuLevel level)
    : expression_(&expression), kernel_(kernels()(level)) {}

void Evaluator::run(const Entries& entries, std::span<Word> results,
                    std::span<uint16_t> last_terms) const {
  const Program& program = expression_->program();
  thread_local std::vector<Register> registers;
  if (registers.size() < program.steps.size()) registers.resize(program.steps.size());
  for (size_t first = 0; first < entries.records.size(); first += kWidth) {
    const size_t size = std::min(kWidth, entries.records.size() - first);
    const Entries some = entries.part(first, size);
    if (const std::optional<Failure> failure = kernel_(program, some, registers.data())) {
      const Step& step = program.steps[failure->slot];
      expression_->source().refuse(
          step.at,
          fmt::format("{}, for {}", describe(static_cast<Fault>(step.constant)),
                      describe(some.records[failure->entry])),
          ErrorKind::kMismatch);
    }
    std::copy_n(registers[program.result].begin(), size, &results[first]);
    for (size_t i = 0; i < size && !last_terms.empty(); ++i) {
      const auto is_open = [&](Slot gate) { return registers[gate][i] != 0; };
      last_terms[first + i] = static_cast<uint16_t>(
          std::ranges::find_if_not(program.gates, is_open) - program.gates.begin());
    }
  }
}

std::string describe(const chess::Record& record) {
  const chess::Entry entry = unpack(record);
  std::string text = "the position " + to_fen(entry.position, entry.ply);
  if (entry.move != chess::Move()) text += ", move " + to_uci(entry.move);
  if (!entry.missing.has(chess::Field::kScore)) text += fmt::format(", score {}", entry.score);
  return text;
}

}  // namespace sparsefeed::expression
