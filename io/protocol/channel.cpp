#include "io/protocol/channel.h"

#include "common/json.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <charconv>
#include <optional>
#include <thread>
#include <utility>
// Boost 1.74's Asio needs <utility> first.
#include <boost/algorithm/string/trim.hpp>
#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>

namespace scanstain {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

std::shared_ptr<asio::ssl::context> tls_context(asio::ssl::context::method method) {
  auto context = std::make_shared<asio::ssl::context>(method);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  return context;
}

asio::ip::address parse_ip(const std::string& host) {
  error_code problem;
  asio::ip::address address = asio::ip::make_address(host == "localhost" ? "127.0.0.1" : host, problem);
  if (problem) throw Error("'", host, "' is not an IP address");
  return address;
}

size_t as_much_as_fits(const error_code& problem, size_t) { return problem ? 0 : kLargestMessageBytes; }

class AsioChannel final : public Channel {
 public:
  explicit AsioChannel(std::shared_ptr<asio::ssl::context> context) : context_(std::move(context)) {
    if (context_) tls_.emplace(socket_, *context_);
  }

  tcp::socket& socket() { return socket_; }

  void connect(const Address& address, bool is_exact, Seconds timeout) {
    error_code problem;
    const auto found = tcp::resolver(io_).resolve(address.host, std::to_string(address.port), problem);
    if (problem) throw LinkLost("cannot find the host: ", problem.message());
    for (const auto& entry : found)
      if (!tls_ && !entry.endpoint().address().is_loopback())
        throw Error(address.host, " is another machine, which needs TLS; give its certificate with --tls-ca");
    await(timeout, [&](auto done) { asio::async_connect(socket_, found, done); });
    note_peer();
    if (!tls_) return;
    tls_->set_verify_mode(asio::ssl::verify_peer);
    if (is_exact)
      tls_->set_verify_callback(
          [own = SSL_CTX_get0_certificate(context_->native_handle())](bool, asio::ssl::verify_context& chain) {
            return X509_cmp(X509_STORE_CTX_get0_cert(chain.native_handle()), own) == 0;
          });
    else
      tls_->set_verify_callback(asio::ssl::host_name_verification(address.host));
    problem = outcome(timeout, [&](auto done) { tls_->async_handshake(asio::ssl::stream_base::client, done); });
    if (problem.category() == asio::error::get_ssl_category())
      throw Error("TLS with ", address.name(), " failed: ", problem.message(), "; check the host's name and --tls-ca");
    if (problem) throw LinkLost(problem.message());
  }

  void note_peer() {
    error_code ignored;
    socket_.set_option(tcp::no_delay(true), ignored);
    const tcp::endpoint remote = socket_.remote_endpoint(ignored);
    peer_ = Address{remote.address().to_string(), remote.port()}.name();
  }

  void shake_hands(Seconds timeout) override {
    if (tls_) await(timeout, [&](auto done) { tls_->async_handshake(asio::ssl::stream_base::server, done); });
  }

  void read(void* data, size_t bytes, Seconds timeout) override {
    transfer(timeout, [&](auto& stream, auto done) {
      asio::async_read(stream, asio::buffer(data, bytes), as_much_as_fits, done);
    });
  }

  size_t read_some(void* data, size_t most_bytes, Seconds timeout) override {
    size_t count = 0;
    transfer(timeout, [&](auto& stream, Done done) {
      done.bytes = &count;
      stream.async_read_some(asio::buffer(data, most_bytes), done);
    });
    return count;
  }

  void write(std::string_view bytes, Seconds timeout) override {
    transfer(timeout, [&](auto& stream, auto done) {
      asio::async_write(stream, asio::buffer(bytes.data(), bytes.size()), as_much_as_fits, done);
    });
  }

  void interrupt() override {
    asio::post(io_, [this] { close(); });
  }

  void linger(Seconds timeout) override {
    error_code problem;
    socket_.shutdown(tcp::socket::shutdown_send, problem);
    std::vector<char> discarded(64 << 10);
    for (const auto deadline = std::chrono::steady_clock::now() + timeout; !problem;)
      problem = outcome(deadline - std::chrono::steady_clock::now(),
                        [&](auto done) { socket_.async_read_some(asio::buffer(discarded), done); });
  }

  std::string peer() const override { return peer_; }

 private:
  /// One type for every operation keeps Asio's templates few.
  struct Done {
    std::optional<error_code>* result;
    size_t* bytes = nullptr;

    void operator()(const error_code& problem, size_t count) const {
      *result = problem;
      if (bytes != nullptr) *bytes = count;
    }
    template <class... Rest>
    void operator()(const error_code& problem, const Rest&...) const {
      *result = problem;
    }
  };

  void close() {
    error_code ignored;
    socket_.close(ignored);
  }

  template <class Start>
  error_code outcome(Seconds timeout, const Start& start) {
    std::optional<error_code> result;
    start(Done{&result});
    io_.restart();
    io_.run_for(std::chrono::duration_cast<std::chrono::milliseconds>(timeout));
    if (result) return *result;
    close();
    io_.restart();
    io_.run();
    return asio::error::timed_out;
  }

  template <class Start>
  void await(Seconds timeout, const Start& start) {
    if (const error_code problem = outcome(timeout, start))
      throw LinkLost(problem == asio::error::eof ? "the other end closed the link" : problem.message());
  }

  template <class Start>
  void transfer(Seconds timeout, const Start& start) {
    await(timeout, [&](Done done) { tls_ ? start(*tls_, done) : start(socket_, done); });
  }

  asio::io_context io_;
  tcp::socket socket_{io_};
  std::shared_ptr<asio::ssl::context> context_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  std::string peer_;
};

}  // namespace

Address Address::parse(const std::string& given) {
  Address address{given};
  const size_t colon = given.rfind(':');
  if (colon != std::string::npos && (colon == given.find(':') || given[colon - 1] == ']')) {
    address.host.resize(colon);
    const char* end = given.data() + given.size();
    const auto [stop, problem] = std::from_chars(given.data() + colon + 1, end, address.port);
    if (problem != std::errc() || stop != end) throw Error("'", given, "' does not end in a port from 0 to 65535");
  }
  boost::trim_if(address.host, [](char letter) { return letter == '[' || letter == ']'; });
  if (address.host.empty()) throw Error("'", given, "' names no host; write HOST:PORT");
  return address;
}

std::string Address::name() const {
  return host.find(':') == std::string::npos ? text(host, ':', port) : text('[', host, "]:", port);
}

bool is_loopback(const std::string& host) { return parse_ip(host).is_loopback(); }

std::unique_ptr<Channel> connect_to(const Address& address, const Trust& trust, Seconds timeout) {
  std::shared_ptr<asio::ssl::context> context;
  if (!trust.certificates.empty()) {
    context = tls_context(asio::ssl::context::tls_client);
    error_code problem;
    if (trust.is_exact)
      context->use_certificate_file(trust.certificates, asio::ssl::context::pem, problem);  // held only to compare
    else
      context->load_verify_file(trust.certificates, problem);
    if (problem) throw Error("cannot read a PEM certificate from ", trust.certificates.string());
  }
  auto channel = std::make_unique<AsioChannel>(context);
  channel->connect(address, trust.is_exact, timeout);
  return channel;
}

struct Listener::State {
  asio::io_context io;
  tcp::acceptor acceptor{io};
  std::shared_ptr<asio::ssl::context> tls;
  Address address;
};

Listener::Listener(const Address& address, const TlsFiles& tls, const char* port_option)
    : state_(std::make_unique<State>()) {
  if (!tls.certificate.empty()) {
    state_->tls = tls_context(asio::ssl::context::tls_server);
    error_code problem;
    state_->tls->use_certificate_chain_file(tls.certificate, problem);
    if (problem) throw Error("cannot read a PEM certificate from ", tls.certificate.string());
    state_->tls->set_password_callback([](size_t, asio::ssl::context::password_purpose) { return std::string(); });
    state_->tls->use_private_key_file(tls.key, asio::ssl::context::pem, problem);
    if (problem || SSL_CTX_check_private_key(state_->tls->native_handle()) != 1)
      throw Error(tls.key.string(), " is not the certificate's PEM key, without a password");
  }
  const tcp::endpoint endpoint(parse_ip(address.host), address.port);
  try {
    state_->acceptor = tcp::acceptor(state_->io, endpoint);
  } catch (const boost::system::system_error& error) {
    throw Error("cannot listen on ", address.name(), ": ", error.code().message(), "; choose another ", port_option,
                " or --address");
  }
  state_->address = {endpoint.address().to_string(), state_->acceptor.local_endpoint().port()};
}

Listener::~Listener() = default;

Address Listener::address() const { return state_->address; }

std::unique_ptr<Channel> Listener::accept() {
  while (state_->acceptor.is_open()) {
    try {
      auto channel = std::make_unique<AsioChannel>(state_->tls);
      error_code problem;
      state_->acceptor.async_accept(channel->socket(), [&](const error_code& result) { problem = result; });
      state_->io.restart();
      state_->io.run();
      if (problem == asio::error::operation_aborted) break;
      if (problem) throw boost::system::system_error(problem);
      channel->note_peer();
      return channel;
    } catch (const boost::system::system_error&) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));  // out of descriptors, most likely
      state_->io.restart();
      state_->io.poll();
    }
  }
  return nullptr;
}

void Listener::close() {
  asio::post(state_->io, [this] { state_->acceptor.close(); });
}

std::string read_token(const Path& path) {
  constexpr size_t kShortestToken = 16, kLongestToken = 1024;
  std::string token = boost::trim_copy(read_small_file(path, kLongestToken));
  if (token.size() < kShortestToken || token != valid_utf8(token))
    throw Error("the token in ", path.string(), " must be text of at least ", kShortestToken,
                " characters; make one with: openssl rand -hex 32");
  return token;
}

bool is_same_secret(const std::string& a, const std::string& b) {
  const auto digest = [](const std::string& secret) {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
    SHA256(reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), bytes.data());
    return bytes;
  };
  return CRYPTO_memcmp(digest(a).data(), digest(b).data(), SHA256_DIGEST_LENGTH) == 0;
}

}  // namespace scanstain
