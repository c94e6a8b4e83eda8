#pragma once

#include <atomic>
#include <memory>
#include <shared_mutex>

#include "engine/rocksdb/direct/indexed_file.h"
#include "engine/table/index_memory.h"

namespace cairn::detail {

/// The filters that a state's reads can use.
struct WantedFilters {
  bool for_keys = false;
  AddressLengths address_lengths = {};  ///< It is empty if no map has been scanned.
  std::size_t group_size = 0;           ///< The bytes of a stored key's key group.
};

/// Gives a file its whole index and its filters, for as long as IndexMemory allows. Those members
/// of the file are changed only while `readers` is held exclusively. One thread at a time uses this
/// object, and holds no lock meanwhile. No cursor may be using the file when it is destroyed.
class ResidentParts {
 public:
  /// Returns null if not even the file's top index fits. `memory` and `readers` must outlive the
  /// result.
  static std::shared_ptr<ResidentParts> lease(std::shared_ptr<IndexedFile> file,
                                              IndexMemory& memory, std::shared_mutex& readers);

  ResidentParts(std::shared_ptr<IndexedFile> file, IndexMemory& memory, std::shared_mutex& readers)
      : file_(std::move(file)), memory_(memory), readers_(readers) {}

  [[nodiscard]] const std::shared_ptr<IndexedFile>& file() const { return file_; }

  // These two return whether they have added anything. `run_files` is the number of files in the
  // file's sorted run.

  bool load_index(std::size_t run_files);

  /// Reads the whole file, and gives up soon once `cancelled` is set.
  bool build_filters(std::size_t run_files, const WantedFilters& wanted,
                     const std::atomic<bool>& cancelled);

 private:
  template <typename Part>
  bool add(std::unique_ptr<Part>& part, std::unique_ptr<IndexMemory::Lease>& held,
           std::size_t estimated_bytes, std::size_t run_files, const auto& make);

  const std::shared_ptr<IndexedFile> file_;
  IndexMemory& memory_;
  std::shared_mutex& readers_;

  // They come last, so that none is revoked after the file is gone.
  std::unique_ptr<IndexMemory::Lease> top_index_lease_;
  std::unique_ptr<IndexMemory::Lease> whole_index_lease_;
  std::unique_ptr<IndexMemory::Lease> filters_lease_;
};

}  // namespace cairn::detail
