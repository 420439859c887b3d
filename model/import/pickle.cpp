#include "model/import/pickle.h"

#include <cstring>
#include <map>

#include "common/error.h"

namespace scanstain {
namespace {

using Kind = Pickled::Kind;

class Machine {
 public:
  explicit Machine(std::string_view bytes) : unread_(bytes) {}

  Pickle run() {
    for (auto opcode = number<uint8_t>(); opcode != '.'; opcode = number<uint8_t>()) step(opcode);
    const size_t root = pop();
    return {std::move(objects_), root};
  }

 private:
  static void require(bool holds) {
    if (!holds) throw Error("its index of weights is damaged");
  }
  std::string_view take(size_t count) {
    require(count <= unread_.size());
    const std::string_view taken = unread_.substr(0, count);
    unread_.remove_prefix(count);
    return taken;
  }
  template <class Number>
  Number number() {
    Number value{};
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  void push(Pickled object) {
    stack_.push_back(objects_.size());
    objects_.push_back(std::move(object));
  }
  size_t top() const {
    require(!stack_.empty());
    return stack_.back();
  }
  std::vector<size_t> pop(size_t count) {
    require(count <= stack_.size());
    std::vector<size_t> popped(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return popped;
  }
  size_t pop() { return pop(1).front(); }
  std::vector<size_t> pop_to_mark() {
    require(!marks_.empty());
    const size_t mark = marks_.back();
    marks_.pop_back();
    return pop(stack_.size() - mark);
  }
  void set_items(const std::vector<size_t>& items) {
    for (size_t i = 0; i + 1 < items.size(); i += 2) objects_[top()].entries.emplace_back(items[i], items[i + 1]);
  }
  void recall(uint32_t key) {
    require(memo_.contains(key));
    stack_.push_back(memo_[key]);
  }

  void step(uint8_t opcode) {
    switch (opcode) {
      case 0x80:  // PROTO
        if (number<uint8_t>() != 2) throw Error("it was not saved with torch.save's default pickle protocol, 2");
        return;
      case 'N':   // NONE
      case '}':   // EMPTY_DICT
      case 0x88:  // NEWTRUE
      case 0x89:  // NEWFALSE
        return push({});
      case 'K':  // BININT1
        return push({Kind::kInteger, number<uint8_t>()});
      case 'M':  // BININT2
        return push({Kind::kInteger, number<uint16_t>()});
      case 'J':  // BININT
        return push({Kind::kInteger, number<int32_t>()});
      case 'X':  // BINUNICODE
        return push({Kind::kText, 0, take(number<uint32_t>())});
      case 'c': {  // GLOBAL
        const std::string_view lines = take(unread_.find('\n', unread_.find('\n') + 1));
        take(1);
        return push({Kind::kGlobal, 0, lines});
      }
      case '(':  // MARK
        return marks_.push_back(stack_.size());
      case 't':  // TUPLE
        return push({Kind::kTuple, 0, {}, pop_to_mark()});
      case ')':  // EMPTY_TUPLE
        return push({Kind::kTuple});
      case 0x85:  // TUPLE1 to TUPLE3
      case 0x86:
      case 0x87:
        return push({Kind::kTuple, 0, {}, pop(opcode - 0x84)});
      case 'Q':  // BINPERSID
        return push({Kind::kStored, 0, {}, pop(1)});
      case 'R':  // REDUCE
        return push({Kind::kCall, 0, {}, pop(2)});
      case 'b':  // BUILD, whose state holds only PyTorch's notes on versions
        pop();
        return;
      case 's':  // SETITEM. NOLINT(bugprone-branch-clone): the next differs in its argument
        return set_items(pop(2));
      case 'u':  // SETITEMS
        return set_items(pop_to_mark());
      case 'q':  // BINPUT
      case 'r':  // LONG_BINPUT
        memo_[opcode == 'q' ? number<uint8_t>() : number<uint32_t>()] = top();
        return;
      case 'h':  // BINGET
      case 'j':  // LONG_BINGET
        return recall(opcode == 'h' ? number<uint8_t>() : number<uint32_t>());
      default:
        throw Error("it holds more than a dictionary of weights (pickle opcode ", int{opcode},
                    "); save the generator's state_dict()");
    }
  }

  std::string_view unread_;
  std::vector<Pickled> objects_;
  std::vector<size_t> stack_, marks_;
  std::map<uint32_t, size_t> memo_;
};

}  // namespace

const Pickled& Pickle::at(size_t index, Kind kind) const {
  if (index >= objects.size() || objects[index].kind != kind)
    throw Error("it holds more than a dictionary of weights; save the generator's state_dict()");
  return objects[index];
}

const Pickled& Pickle::item(const Pickled& parent, size_t position, Kind kind) const {
  return at(position < parent.items.size() ? parent.items[position] : objects.size(), kind);
}

Pickle parse_pickle(std::string_view bytes) { return Machine(bytes).run(); }

}  // namespace scanstain
