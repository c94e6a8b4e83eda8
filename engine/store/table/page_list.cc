#include "engine/store/table/page_list.h"

#include <memory>

#include "engine/store/table/page.h"

namespace cairn::detail {
namespace {

std::size_t node_bytes(std::string_view lower) {
  constexpr std::size_t kTreeNodeAndStringOverhead = 128;
  return kTreeNodeAndStringOverhead + lower.size();
}

bool is_whole(const Record* page) { return page != nullptr && page->shape() == Shape::page; }

}  // namespace

std::string_view PageList::Place::lower() const {
  return directory != nullptr ? std::string_view(node->first.bytes) : std::string_view();
}

std::optional<std::string_view> PageList::Place::upper() const {
  if (directory == nullptr || std::next(node) == directory->nodes.end()) {
    return std::nullopt;
  }
  return std::next(node)->first.bytes;
}

PageList::Place PageList::find(std::string_view key) const {
  PageDirectory* const pages = directory();
  if (pages == nullptr) {
    return {cell_.record()};
  }
  const auto node = std::prev(pages->nodes.upper_bound(PageDirectory::Probe(key)));
  node->second.referenced = true;
  if (const auto* page = reinterpret_cast<const char*>(node->second.page)) {
    constexpr std::size_t kUsualPageBytes = 768;
    for (std::size_t offset = 0; offset < kUsualPageBytes; offset += 64) {
      prefetch_line(page + offset);
    }
  }
  return {node->second.page, pages, node};
}

void PageList::set(Place& place, Record* page) {
  place.page = page;
  if (place.directory != nullptr) {
    place.node->second.page = page;
  } else {
    cell_.set(page);
  }
}

void PageList::replace(const Place& place, const std::vector<Piece>& pieces) {
  Generations& generations = cell_.generations;
  const bool dirty = place.page != nullptr && !generations.is_clean(*place.page);
  const auto make_page = [&](const Piece& piece) -> Record* {
    if (!piece.whole && piece.entries.empty()) {
      return nullptr;
    }
    const Shape shape = piece.whole ? Shape::page : Shape::partial_page;
    Record* page =
        dirty ? generations.create_dirty(cell_.state, cell_.address, shape, piece.entries.size())
              : generations.create(cell_.state, cell_.address, shape, piece.entries.size());
    piece.entries.copy(page->data(), page->size);
    return page;
  };

  Place first = place;
  if (pieces.size() > 1 && first.directory == nullptr) {
    first.directory = &make_directory();
    first.node = first.directory->nodes.begin();
  }
  for (std::size_t i = pieces.size() - 1; i > 0; --i) {
    add_node(*first.directory, std::next(first.node), pieces[i].lower, make_page(pieces[i]));
  }
  set(first, make_page(pieces.front()));
  if (place.page != nullptr) {
    generations.drop(cell_.state, place.page);
  }
}

void PageList::drop_empty(const Place& place) {
  if (place.directory != nullptr) {
    merge_empty(*place.directory, place.node);
  }
  simplify();
}

void PageList::tidy() {
  unshare();
  PageDirectory* const pages = directory();
  if (pages != nullptr &&
      std::exchange(pages->tidied, cell_.generations.released()) != cell_.generations.released()) {
    for (auto node = pages->nodes.begin(); node != pages->nodes.end();) {
      node = is_useless(node->second.page) ? merge_empty(*pages, node) : std::next(node);
    }
  }
  simplify();
}

bool PageList::evict(std::size_t target_bytes) {
  PageDirectory& pages = *directory();
  auto node = pages.nodes.lower_bound(PageDirectory::Probe(pages.hand));
  while (node != pages.nodes.end() && cell_.generations.used_bytes() > target_bytes) {
    Record*& page = node->second.page;
    if (page != nullptr && cell_.generations.is_clean(*page) &&
        !std::exchange(node->second.referenced, false)) {
      cell_.generations.drop(cell_.state, std::exchange(page, nullptr));
    }
    const bool joins_previous =
        page == nullptr && node != pages.nodes.begin() && std::prev(node)->second.page == nullptr;
    node = joins_previous ? remove_node(pages, node) : std::next(node);
  }
  const bool finished = node == pages.nodes.end();
  pages.hand = finished ? "" : node->first.bytes;
  simplify();
  return finished;
}

void PageList::copy_pinned_directory() {
  if (const PageDirectory* pages = directory();
      pages != nullptr && cell_.generations.is_pinned(pages->made_in)) {
    Record* const old = cell_.record();
    cell_.generations.change_overhead(cell_.state, 0,
                                      set_directory(std::make_unique<PageDirectory>(*pages)).bytes);
    cell_.generations.drop(cell_.state, old);
  }
}

PageDirectory& PageList::set_directory(std::unique_ptr<PageDirectory> pages) {
  pages->made_in = cell_.generations.current();
  Record* head = cell_.generations.create(cell_.state, cell_.address, Shape::directory,
                                          sizeof(PageDirectory::Head));
  head->set_trailer(PageDirectory::Head{pages.get()});
  cell_.set(head);
  return *pages.release();
}

PageDirectory& PageList::make_directory() {
  auto pages = std::make_unique<PageDirectory>();
  add_node(*pages, pages->nodes.end(), "", cell_.record());
  return set_directory(std::move(pages));
}

PageList::Node PageList::add_node(PageDirectory& directory, Node before, std::string_view lower,
                                  Record* page) {
  directory.bytes += node_bytes(lower);
  cell_.generations.change_overhead(cell_.state, 0, node_bytes(lower));
  return directory.nodes.emplace_hint(before, lower, PageDirectory::Node{page});
}

PageList::Node PageList::remove_node(PageDirectory& directory, Node node) {
  directory.bytes -= node_bytes(node->first.bytes);
  cell_.generations.change_overhead(cell_.state, node_bytes(node->first.bytes), 0);
  return directory.nodes.erase(node);
}

/// A whole neighbour takes the range over. Returns the next node to look at.
PageList::Node PageList::merge_empty(PageDirectory& directory, Node node) {
  const auto next = std::next(node);
  if (node != directory.nodes.begin() && is_whole(std::prev(node)->second.page)) {
    cell_.generations.drop(cell_.state, node->second.page);
    return remove_node(directory, node);
  }
  if (next != directory.nodes.end() && is_whole(next->second.page)) {
    cell_.generations.drop(cell_.state, std::exchange(node->second, next->second).page);
    remove_node(directory, next);
    return node;
  }
  return next;
}

bool PageList::is_useless(const Record* page) const {
  return is_whole(page) && cell_.generations.is_clean(*page) && !has_live_entry(page->payload());
}

/// Does without a directory that has one page, and without a lone page that says nothing new.
void PageList::simplify() {
  if (PageDirectory* pages = directory(); pages != nullptr && pages->nodes.size() == 1) {
    Record* const only = pages->nodes.begin()->second.page;

    if (only == nullptr) {
      cell_.segment.resident = false;
      cell_.remove();
      return;
    }
    cell_.generations.drop(cell_.state, cell_.record());
    cell_.set(only);
  }
  if (cell_.segment.resident && is_useless(cell_.record())) {
    cell_.remove();
  }
}

}  // namespace cairn::detail
