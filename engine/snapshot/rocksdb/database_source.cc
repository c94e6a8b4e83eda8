#include "engine/snapshot/rocksdb/database_source.h"

#include <rocksdb/snapshot.h>

namespace cairn::detail {
namespace {

struct View {
  View(std::shared_ptr<OpenDatabase> opened, std::vector<rocksdb::ColumnFamilyHandle*> handles)
      : database(std::move(opened)), families(std::move(handles)), snapshot(&database->db()) {}

  std::shared_ptr<OpenDatabase> database;
  std::vector<rocksdb::ColumnFamilyHandle*> families;
  rocksdb::ManagedSnapshot snapshot;
};

class IteratorCursor final : public Cursor {
 public:
  IteratorCursor(std::shared_ptr<View> view, std::string first_key, std::string end_key,
                 std::optional<std::size_t> state)
      : view_(std::move(view)),
        first_key_(std::move(first_key)),
        end_key_(std::move(end_key)),
        state_(state.value_or(0)),
        end_state_(state ? *state + 1 : view_->families.size()) {}

  std::optional<Entry> next() override {
    for (; state_ < end_state_; ++state_) {
      if (iterator_ == nullptr) {
        seek();
      } else if (iterator_->Valid()) {
        iterator_->Next();
      }
      if (iterator_->Valid()) {
        return Entry{state_, to_view(iterator_->key()), to_view(iterator_->value())};
      }
      check(iterator_->status(), "read state");
      iterator_.reset();
    }
    return std::nullopt;
  }

 private:
  void seek() {
    rocksdb::ReadOptions options;
    options.snapshot = view_->snapshot.snapshot();
    options.iterate_upper_bound = &bound_;
    options.fill_cache = false;
    iterator_.reset(view_->database->db().NewIterator(options, view_->families[state_]));
    iterator_->Seek(first_key_);
  }

  const std::shared_ptr<View> view_;
  const std::string first_key_;
  const std::string end_key_;
  const rocksdb::Slice bound_{end_key_};
  std::size_t state_;
  const std::size_t end_state_;
  std::unique_ptr<rocksdb::Iterator> iterator_;
};

class DatabaseSource final : public KeyedSource {
 public:
  DatabaseSource(std::shared_ptr<View> view, GroupPrefix prefix)
      : view_(std::move(view)), prefix_(prefix) {}

  std::unique_ptr<Cursor> read(KeyGroup group, std::optional<std::size_t> state) override {
    return std::make_unique<IteratorCursor>(view_, prefix_.of(group), prefix_.of(group + 1), state);
  }

 private:
  const std::shared_ptr<View> view_;
  const GroupPrefix prefix_;
};

}  // namespace

std::shared_ptr<KeyedSource> database_source(std::shared_ptr<OpenDatabase> database,
                                             std::vector<rocksdb::ColumnFamilyHandle*> families,
                                             GroupPrefix prefix) {
  return std::make_shared<DatabaseSource>(
      std::make_shared<View>(std::move(database), std::move(families)), prefix);
}

}  // namespace cairn::detail
