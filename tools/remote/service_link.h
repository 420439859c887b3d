#pragma once

#include "io/protocol/channel.h"

namespace scanstain {

struct ServiceAccess {
  Address address;
  Trust trust;
  std::string token;
};

/// A link that has been welcomed. A refusal is thrown as Refused.
class ServiceLink {
 public:
  static constexpr Seconds kAnswerTime{90};

  explicit ServiceLink(const ServiceAccess& access);
  wire::Reply ask(const wire::Request& request, Seconds timeout = kAnswerTime);
  wire::Reply listen(Seconds timeout = kAnswerTime);
  Channel& channel() { return *channel_; }

 private:
  std::unique_ptr<Channel> channel_;
};

}  // namespace scanstain
