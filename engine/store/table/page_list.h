#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/store/table/cell.h"

namespace cairn::detail {

/// The pages of a map that has several, by the lowest key of their ranges. The ranges leave no
/// gaps, and the first starts at "".
struct PageDirectory {
  struct Node {
    Record* page = nullptr;  ///< Null if nothing is known of the range.
    bool referenced = false;
  };
  using Nodes = std::map<std::string, Node, std::less<>>;

  Nodes nodes;
  std::string hand;             ///< Where eviction goes on.
  GenerationNumber tidied = 0;  ///< The newest released generation at the last tidying.
};

/// Divides the keys of one map among pages. A map with one page has that as the cell's record, and
/// a larger one a PageDirectory. The contents of pages are PagedMap's business.
class PageList {
 public:
  /// A page and its range. Valid until the list changes, other than through `set`.
  struct Place {
    Record* page = nullptr;
    PageDirectory* directory = nullptr;
    PageDirectory::Nodes::iterator node = {};

    [[nodiscard]] bool whole() const { return page != nullptr && page->shape() == Shape::page; }
    [[nodiscard]] std::string_view lower() const;
    [[nodiscard]] std::optional<std::string_view> upper() const;
  };

  /// A page to be, with a range that reaches to the next piece.
  struct Piece {
    std::string_view lower;
    bool whole = false;
    std::string_view entries;
  };

  explicit PageList(Cell& cell) : cell_(cell) {}

  [[nodiscard]] Place find(std::string_view key) const;

  /// Records that the place's page is new or has moved.
  void set(Place& place, Record* page);

  /// Puts pieces, which cover the same range, in the place of a page. They are dirty unless it was
  /// clean. They may point into the page.
  void replace(const Place& place, const std::vector<Piece>& pieces);

  /// Drops a clean, whole page without live entries, if something else can vouch for its range.
  void drop_empty(const Place& place);

  /// Calls `drop_empty` wherever it applies.
  void tidy();

  /// Evicts clean pages of a directory that have not been used lately, until the table has shrunk
  /// to `target_bytes`. False if it got there before the last page.
  bool evict(std::size_t target_bytes);

  /// Frees the directory and its pages, as the table is destroyed.
  static void destroy(const Record& head);

 private:
  using Node = PageDirectory::Nodes::iterator;

  [[nodiscard]] PageDirectory* directory() const;
  PageDirectory& make_directory();
  Node add_node(PageDirectory& directory, Node before, std::string_view lower, Record* page);
  Node remove_node(PageDirectory& directory, Node node);
  Node merge_empty(PageDirectory& directory, Node node);
  [[nodiscard]] bool is_useless(const Record* page) const;
  void simplify();

  Cell& cell_;
};

}  // namespace cairn::detail
