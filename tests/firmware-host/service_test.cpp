#include "io/text_table.h"
#include "tests/fuzz/parsers.h"
#include "tests/support/testing.h"

namespace scanstain::testing {
namespace {

wire::Reply next_reply(Subscription& subscription) {
  const Subscription::Message message = subscription.next(Seconds(0));
  MemoryStream stream(*message);
  return read_reply(stream, {});
}

}  // namespace

TEST_CASE("damaged conversations get well-formed replies and leave the service working", "[service]") {
  FuzzedService service;
  const std::string sound = sample_conversation();
  Random random(1);
  int refusals = 0, stored = 0;
  for (int trial = 0; trial < 600; ++trial) {
    for (const wire::Reply& reply : service.converse_with(mutated(sound, random))) {
      refusals += reply.has_refusal() && !reply.refusal().message().empty() ? 1 : 0;
      stored += reply.has_stored() ? 1 : 0;
    }
  }
  CHECK(refusals > 300);
  CHECK(stored > 100);
  CHECK_FALSE(service.has_strayed());
  const std::vector<wire::Reply> replies = service.converse_with(sound);
  REQUIRE(replies.size() == 6);
  CHECK(replies[4].status().frames_received() == 2);
}

TEST_CASE("damage to a spool never passes for pixels", "[service]") {
  const std::vector<std::string> records = sample_records();
  Random random(2);
  for (int trial = 0; trial < 1000; ++trial) REQUIRE(wrong_frames_from_spool(mutated(records[trial % 3], random)) == 0);
}

TEST_CASE("a subscriber that does not read loses areas, is told so, and still gets the last status", "[service]") {
  Broadcast broadcast;
  wire::Subscribe request;
  request.set_areas(true);
  const auto slow = broadcast.subscribe(request);
  wire::Area area;
  area.set_slide_id("slide");
  area.mutable_tile()->set_cd3(std::string(1 << 20, 'x'));
  wire::Status status;
  status.set_slide_id("slide");
  for (int i = 1; i <= 100; ++i) {
    broadcast.publish(area);
    status.set_frames_received(i);
    status.set_state(i == 100 ? wire::Status::DONE : wire::Status::RECEIVING);
    broadcast.publish(status);
  }
  std::vector<wire::Reply> replies;
  while (!replies.emplace_back(next_reply(*slow)).has_heartbeat()) continue;
  REQUIRE(replies.size() == 31 + 3);
  CHECK(replies[1].status().frames_received() == 99);
  CHECK(replies[32].status().state() == wire::Status::DONE);
  CHECK(replies[32].status().areas_dropped() == 69);
}

TEST_CASE("links share a budget of bytes", "[service]") {
  ByteBudget budget(100);
  std::optional<ByteBudget::Lease> first(std::in_place, budget, 60, Seconds(0));
  CHECK_THROWS_WITH(ByteBudget::Lease(budget, 41, Seconds(0)), MENTIONS("other links"));
  first.reset();
  CHECK_NOTHROW(ByteBudget::Lease(budget, 100, Seconds(0)));
}

TEST_CASE("any file's name gives a valid slide id", "[service]") {
  Random random(3);
  for (int trial = 0; trial < 500; ++trial) {
    std::string name(random.below(250), 0);
    for (char& letter : name) letter = static_cast<char>(1 + random.below(255));
    std::erase(name, '/');
    REQUIRE_NOTHROW(check_slide_id(slide_id_for("/absent/" + name + ".tif")));
  }
  CHECK(slide_id_for("/absent/case 1.2.ome.tif") == "case 1.2");
}

TEST_CASE("a table reads alike however it was saved", "[service]") {
  const ScratchFolder folder;
  const auto read = [&](const std::string& contents) {
    write_file(folder / "table.csv", contents);
    const TextTable table(folder / "table.csv", {"region", "x (mm)"});
    std::string rows;
    for (int row = 0; row < table.row_count(); ++row) rows += text(table.cell(row, 0), '=', table.number(row, 1), ' ');
    return rows;
  };
  for (const char* saved :
       {"region,x (mm),z\nA1,1.5,\nB2,-2,0\n", "\xEF\xBB\xBFX (MM);Region\r\n1,5;A1\r\n;\r\n-2;B2",
        "My scan, 2027\n\n\"region\"\t x(mm)\n\"A1\"\t+1.5\n\nB2\t-2e0\n", "region,x (mm)\nA1,\"1,5\"\nB2,-2"})
    CHECK(read(saved) == "A1=1.5 B2=-2 ");
  CHECK(read("region;x (mm)\rA1;1,500\rB2;-2\r") == "A1=1.5 B2=-2 ");
  CHECK(read("region\tx (mm)\nA1\t1,500\nB2\t0,25") == "A1=1.5 B2=0.25 ");
  for (const char* saved :
       {"region,x (mm)\nA1,\"1,500\"\nB2,987", "region;x (mm)\nA1;1.500\nB2;9,5", "region;x (mm)\nA1;1,500\nB2;9.5"})
    CHECK_THROWS_WITH(read(saved), MENTIONS("decimals or thousands"));
  CHECK_THROWS_WITH(read("region,x (mm)\nA1,1,5\n"), MENTIONS("line 2, has more cells"));
  CHECK_THROWS_WITH(read("region,x (mm)\n\nA1,nan\n"), MENTIONS("line 3: 'nan'"));
  CHECK_THROWS_WITH(read("region,x (um)\nA1,1\n"), MENTIONS("'x (mm)'"));
}

}  // namespace scanstain::testing
