#include "tools/remote/service_link.h"

namespace scanstain {

ServiceLink::ServiceLink(const ServiceAccess& access) {
  constexpr Seconds kConnectTime{10};
  wire::Request request;
  request.mutable_hello()->set_version(kProtocolVersion);
  request.mutable_hello()->set_token(access.token);
  try {
    channel_ = connect_to(access.address, access.trust, kConnectTime);
    ask(request);
  } catch (const LinkLost& lost) {
    throw LinkLost("cannot reach ", access.address.name(), ": ", lost.what(),
                   "; is scanstain serve running there, and do both ends agree on TLS?");
  }
}

wire::Reply ServiceLink::ask(const wire::Request& request, Seconds timeout) {
  channel_->write(framed(request), kAnswerTime);
  return listen(timeout);
}

wire::Reply ServiceLink::listen(Seconds timeout) {
  wire::Reply reply = read_reply(*channel_, timeout);
  if (reply.has_refusal()) throw Refused(reply.refusal().reason(), "the service refused: ", reply.refusal().message());
  return reply;
}

}  // namespace scanstain
