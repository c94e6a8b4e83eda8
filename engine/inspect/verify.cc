#include <algorithm>
#include <map>

#include "cairn/inspect.h"
#include "engine/snapshot/open.h"
#include "engine/snapshot/snapshot_data.h"
#include "engine/storage/stored_files.h"
#include "formats/fail.h"

namespace cairn {
namespace detail {
namespace {

template <typename Action>
std::optional<std::string> damage_in(const Action& action) {
  try {
    action();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::damaged) {
      throw;
    }
    return error.what();
  }
}

std::uint64_t count_entries(const Snapshot& snapshot) {
  std::uint64_t count = 0;
  for (const OperatorInfo& op : snapshot.info().operators) {
    for_each_group(snapshot, op, {0, op.partitioning.max_parallelism()}, std::nullopt,
                   [&](KeyGroup /*group*/, const std::unique_ptr<Cursor>& entries) {
                     while (entries->next()) {
                       ++count;
                     }
                   });
  }
  return count;
}

class Verifier {
 public:
  void add(const ListedCheckpoint& listed) {
    VerifiedSnapshot result{listed.manifest, listed.id, true};
    const auto note = [&](const std::string& file, const std::optional<std::string>& problem) {
      if (problem) {
        result.good = false;
        note_damage(file, *problem, listed.id);
      }
    };
    if (!listed.snapshot) {
      note(listed.manifest, listed.problem);
    } else {
      result.bytes = listed.snapshot->info().bytes;
      for (const FileInStorage& each : listed.snapshot->data().files) {
        note(locate(*each.storage, each.file.path), check_once(each));
      }
      if (result.good) {
        note(listed.manifest, damage_in([&] { result.entries = count_entries(*listed.snapshot); }));
      }
    }
    if (result.good) {
      report.newest_good = result;
    }
    report.snapshots.push_back(std::move(result));
  }

  VerifyReport report;

 private:
  const std::optional<std::string>& check_once(const FileInStorage& each) {
    const auto [checked, added] = problems_.try_emplace(each.file.path);
    if (added) {
      checked->second = damage_in([&] { read_checked(*each.storage, each.file); });
    }
    return checked->second;
  }

  void note_damage(const std::string& file, const std::string& problem,
                   std::optional<CheckpointId> id) {
    auto damage = std::ranges::find(report.damage, file, &Damage::file);
    if (damage == report.damage.end()) {
      damage = report.damage.insert(damage, {file, problem});
    }
    if (id) {
      damage->affected.push_back(*id);
    }
  }

  std::map<std::string, std::optional<std::string>> problems_;  // by path
};

ListedCheckpoint open_single(const Location& where) {
  ListedCheckpoint listed{.manifest = where.storage()->location()};
  listed.problem = damage_in([&] { listed.snapshot = Snapshot::open(where); }).value_or("");
  if (listed.snapshot) {
    listed.id = listed.snapshot->info().id;
  }
  return listed;
}

bool is_still_listed(const Location& where, const ListedCheckpoint& listed) {
  return std::ranges::count(list_checkpoints(where), listed.manifest, &ListedCheckpoint::manifest) >
         0;
}

}  // namespace
}  // namespace detail

VerifyReport verify(const Location& where) {
  detail::Verifier verifier;
  if (detail::find_snapshots(where).kind != detail::Found::Kind::checkpoints) {
    verifier.add(detail::open_single(where));
    return verifier.report;
  }
  const std::vector<ListedCheckpoint> checkpoints = list_checkpoints(where);
  if (checkpoints.empty()) {
    detail::fail(ErrorKind::not_found, "{} has no complete checkpoint",
                 where.storage()->location());
  }
  for (const ListedCheckpoint& listed : checkpoints) {
    // A running writer may drop a checkpoint while it is being read, and that is not damage.
    const VerifyReport before = verifier.report;
    verifier.add(listed);
    if (!verifier.report.snapshots.back().good && !detail::is_still_listed(where, listed)) {
      verifier.report = before;
    }
  }
  return verifier.report;
}

}  // namespace cairn
