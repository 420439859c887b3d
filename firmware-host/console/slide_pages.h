#pragma once

#include <list>

#include "firmware-host/console/http.h"
#include "firmware-host/pictures/stored_picture.h"
#include "firmware-host/service/service.h"

namespace scanstain {

http::Response json_response(const Json& value);

/// The console's addresses under /api/slides. Any thread may call any member.
class SlidePages {
 public:
  explicit SlidePages(const Service& service) : service_(service) {}

  /// `path` is what follows /api/slides.
  http::Response answer(std::span<const std::string> path, const http::Request& request);
  void close_deleted();

 private:
  struct Finished {
    Finished(std::string slide_id, const DataFolder& data, std::filesystem::file_time_type time)
        : id(std::move(slide_id)), written(time), summary(data.summary(id)), picture(data.results(id), summary) {}
    const std::string id;
    const std::filesystem::file_time_type written;
    const StoredSummary summary;
    const StoredPicture picture;
  };

  /// Null if the slide has no results.
  std::shared_ptr<const Finished> find_finished(const std::string& id);
  Json list(const http::Request& request) const;
  Json describe(const Finished& slide) const;
  http::Response download(const Finished& slide, const std::string& name) const;

  const Service& service_;
  std::mutex mutex_;
  std::list<std::shared_ptr<const Finished>> recent_;  // the last used first
};

}  // namespace scanstain
