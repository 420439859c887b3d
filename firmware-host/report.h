#pragma once

#include "firmware-host/report_pictures.h"
#include "firmware-host/result_writer.h"
#include "firmware-host/slide_description.h"

namespace scanstain {

/// The text of report.html: one file with no scripts and nothing to fetch.
std::string make_report(const SlideDescription& slide, const Networks& networks, const SlideAnalysis& analysis,
                        const SlideStatistics& statistics, const Census& census, const ResultWriter& results);

}  // namespace scanstain
