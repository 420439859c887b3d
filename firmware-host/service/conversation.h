#pragma once

#include "firmware-host/service/service.h"

namespace scanstain {

/// Bounds the memory that all links together hold for messages on their way in.
class ByteBudget {
 public:
  explicit ByteBudget(size_t bytes) : free_bytes_(bytes) {}

  /// Waits for its bytes, and gives them back when it is destroyed. Throws Refused if they do not come in time.
  class Lease {
   public:
    Lease(ByteBudget& budget, size_t bytes, Seconds timeout);
    ~Lease();
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

   private:
    ByteBudget& budget_;
    size_t bytes_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  size_t free_bytes_;
};

struct LinkRules {
  std::string token;  ///< Empty if none is needed.
  Seconds hello_time{5}, idle_time{600}, message_time{60};
  int most_links = 32;
};

/// The service's side of the protocol on one link. It returns when a subscription is ended, and otherwise throws:
/// LinkLost, or the Refused that it has told the client and ends the link for.
void converse(ByteStream& stream, const std::string& peer, Service& service, const LinkRules& rules, ByteBudget& budget,
              bool is_one_too_many);

}  // namespace scanstain
