#include "firmware-host/service/conversation.h"

#include "common/json.h"
#include "firmware-host/health/overview.h"
#include "io/protocol/channel.h"

namespace scanstain {
namespace {

constexpr Seconds kHeartbeatTime{2};

wire::Reply refusal_of(const Refused& refused) {
  wire::Reply reply;
  reply.mutable_refusal()->set_reason(refused.reason);
  reply.mutable_refusal()->set_message(valid_utf8(refused.what()));
  return reply;
}

class Conversation {
 public:
  Conversation(ByteStream& stream, const std::string& peer, Service& service, const LinkRules& rules)
      : stream_(stream), peer_(peer), service_(service), rules_(rules) {}

  void say(const wire::Reply& reply) { stream_.write(framed(reply), rules_.message_time); }

  void welcome(bool is_one_too_many) {
    const wire::Request request =
        read_request(stream_, read_length(stream_, kLargestHelloBytes, rules_.hello_time), rules_.hello_time);
    if (!request.has_hello()) throw Refused(wire::Refusal::INVALID, "the first message must be Hello");
    if (!rules_.token.empty() && !is_same_secret(request.hello().token(), rules_.token))
      throw Refused(wire::Refusal::UNAUTHORISED, "the token is missing or wrong");
    if (request.hello().version() != kProtocolVersion)
      throw Refused(wire::Refusal::VERSION, "the service speaks protocol version ", kProtocolVersion, ", not ",
                    request.hello().version());
    if (is_one_too_many) throw Refused(wire::Refusal::BUSY, "the service already has ", rules_.most_links, " links");
    wire::Reply reply;
    reply.mutable_welcome()->set_version(kProtocolVersion);
    reply.mutable_welcome()->set_program("scanstain " SCANSTAIN_VERSION);
    say(reply);
  }

  void serve(ByteBudget& budget) {
    while (!subscription_) {
      const size_t bytes = read_length(stream_, kLargestMessageBytes, rules_.idle_time);
      const ByteBudget::Lease lease(budget, bytes > kLargestHelloBytes ? bytes : 0, rules_.message_time);
      say(answer(read_request(stream_, bytes, rules_.message_time)));
    }
    while (const Subscription::Message message = subscription_->next(kHeartbeatTime))
      stream_.write(*message, rules_.message_time);
  }

 private:
  /// A request that was read whole can be refused without ending the link.
  wire::Reply answer(const wire::Request& request) {
    try {
      return carry_out(request);
    } catch (const Refused& refused) {
      return refusal_of(refused);
    } catch (const std::exception& error) {
      return refusal_of(Refused(wire::Refusal::DISK, error.what()));
    }
  }

  wire::Reply carry_out(const wire::Request& request) {
    wire::Reply reply;
    if (request.has_begin()) {
      slide_ = nullptr;
      done_.reset();
      slide_ = service_.begin(request.begin(), *reply.mutable_begun());
      if (!slide_) done_ = reply.begun().status();
    } else if (request.has_subscribe()) {
      subscription_ = service_.subscribe(request.subscribe());
      slide_ = nullptr;
      reply.mutable_subscribed();
    } else if (request.has_inspect()) {
      reply.mutable_report()->set_json(json_text(overview_json(service_.state())));
    } else if (request.has_flash()) {
      upload_.reset();
      upload_ = service_.slots().start_upload(request.flash().signature(), request.flash().size_bytes(), peer_);
      reply.mutable_accepted();
    } else if (request.has_model_part()) {
      return take_part(request.model_part().data());
    } else if (request.has_rollback()) {
      reply.mutable_report()->set_json(json_text(service_.slots().roll_back(peer_)));
    } else if (request.has_hello()) {
      throw Refused(wire::Refusal::INVALID, "Hello comes once, first");
    } else if (done_ && !request.has_frame()) {
      *reply.mutable_status() = *done_;
    } else if (!slide_) {
      throw Refused(wire::Refusal::INVALID,
                    done_ ? "the slide is done, and takes no more frames" : "no slide has begun on this link");
    } else if (request.has_frame()) {
      service_.store(slide_, request.frame());
      reply.mutable_stored()->set_index(request.frame().field().index());
    } else {
      *reply.mutable_status() = request.has_end() ? service_.end(slide_, request.end()) : service_.abort(slide_);
    }
    return reply;
  }

  wire::Reply take_part(const std::string& data) {
    std::unique_ptr<Upload> upload = std::move(upload_);  // a refusal ends it
    if (!upload) throw Refused(wire::Refusal::INVALID, "no flash has begun on this link");
    const uint64_t size_bytes = upload->verdict.model.size_bytes, left_bytes = size_bytes - upload->file.size_bytes();
    if (data.size() > left_bytes) throw Refused(wire::Refusal::INVALID, "the parts are longer than the model");
    service_.disk().check_room(left_bytes + size_bytes);  // it is copied once it is verified
    upload->file.append(data);
    wire::Reply reply;
    if (data.size() == left_bytes) {
      reply.mutable_report()->set_json(json_text(service_.slots().flash(*upload)));
    } else {
      reply.mutable_accepted();
      upload_ = std::move(upload);
    }
    return reply;
  }

  ByteStream& stream_;
  const std::string& peer_;
  Service& service_;
  const LinkRules& rules_;
  Service::Slide slide_;
  std::optional<wire::Status> done_;
  std::shared_ptr<Subscription> subscription_;
  std::unique_ptr<Upload> upload_;
};

}  // namespace

ByteBudget::Lease::Lease(ByteBudget& budget, size_t bytes, Seconds timeout) : budget_(budget), bytes_(bytes) {
  std::unique_lock lock(budget.mutex_);
  if (!budget.freed_.wait_for(lock, timeout, [&] { return budget.free_bytes_ >= bytes; }))
    throw Refused(wire::Refusal::BUSY, "other links hold all of the memory for frames");
  budget.free_bytes_ -= bytes;
}

ByteBudget::Lease::~Lease() {
  const std::lock_guard lock(budget_.mutex_);
  budget_.free_bytes_ += bytes_;
  budget_.freed_.notify_all();
}

void converse(ByteStream& stream, const std::string& peer, Service& service, const LinkRules& rules, ByteBudget& budget,
              bool is_one_too_many) {
  Conversation conversation(stream, peer, service, rules);
  try {
    conversation.welcome(is_one_too_many);
    conversation.serve(budget);
  } catch (const Refused& refused) {
    conversation.say(refusal_of(refused));
    throw;
  }
}

}  // namespace scanstain
