#pragma once

#include "firmware-host/service/data_folder.h"
#include "firmware-host/service/previewer.h"
#include "firmware-host/service/scan_job.h"

namespace scanstain {

/// All that the service holds of an unfinished slide.
struct LiveSlide {
  LiveSlide(Spool spool, std::shared_ptr<Engine> models, const DataFolder& data, Broadcast& broadcast)
      : engine(std::move(models)),
        inbox(std::move(spool)),
        view(inbox, engine->networks, data.results(id()), broadcast) {}
  const std::string& id() const { return inbox.begin().slide_id(); }

  const std::shared_ptr<Engine> engine;
  std::vector<std::string> notices;  // for the results
  Inbox inbox;
  LiveView view;
  Previewer::Memory preview_memory;               // the greeter's
  Clock::time_point last_arrival = Clock::now();  // likewise
  std::unique_ptr<ScanJob> job;                   // the worker's; null after a failure
  Clock::time_point failed_at;
};

}  // namespace scanstain
