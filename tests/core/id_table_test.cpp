#include "core/id_table.h"

#include <gtest/gtest.h>

namespace warpsmith {
namespace {

TEST(IdTable, TellsApartPlacesOfOneHashAsItGrows) {
  constexpr int kPlaces = 3000;
  constexpr int kHashes = 100;
  IdTable table;
  const auto find = [&](int wanted) {
    return table.find(wanted % kHashes, [&](int place) { return place == wanted; });
  };
  for (int place = 0; place < kPlaces; ++place) {
    ASSERT_EQ(find(place), IdTable::kNone);
    table.add(place % kHashes, place);
  }
  for (int place = 0; place < kPlaces; ++place) ASSERT_EQ(find(place), place);
  table.clear();
  EXPECT_EQ(find(0), IdTable::kNone);
}

}  // namespace
}  // namespace warpsmith
