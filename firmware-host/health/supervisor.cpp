#include "firmware-host/health/supervisor.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>

namespace scanstain {

void notify_systemd(std::string_view state) {
  const char* variable = std::getenv("NOTIFY_SOCKET");
  const std::string_view name = variable != nullptr ? variable : "";
  sockaddr_un address{AF_UNIX};
  if (name.empty() || name.size() > sizeof address.sun_path) return;
  name.copy(address.sun_path, name.size());
  if (name.front() == '@') address.sun_path[0] = '\0';
  const int link = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (link < 0) return;
  sendto(link, state.data(), state.size(), MSG_NOSIGNAL | MSG_DONTWAIT, reinterpret_cast<const sockaddr*>(&address),
         offsetof(sockaddr_un, sun_path) + name.size());
  close(link);
}

}  // namespace scanstain
