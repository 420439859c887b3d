#include "io/html.h"

#include <openssl/evp.h>
#include <png.h>

#include "common/error.h"

namespace scanstain {

std::string escape_html(std::string_view plain) {
  std::string escaped;
  for (const char letter : plain) {
    if (std::string_view("&<>\"'").find(letter) == std::string_view::npos)
      escaped += letter;
    else
      escaped += text("&#", static_cast<int>(letter), ';');
  }
  return escaped;
}

std::string png_data_url(const Image<Rgb>& picture) {
  png_image header{};
  header.version = PNG_IMAGE_VERSION;
  header.width = picture.rect.width;
  header.height = picture.rect.height;
  header.format = PNG_FORMAT_RGB;
  header.flags = PNG_IMAGE_FLAG_FAST;
  png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(header);  // NOLINT
  std::vector<unsigned char> png(bytes);
  if (png_image_write_to_memory(&header, png.data(), &bytes, 0, picture.pixels.data(), 0, nullptr) == 0)
    throw Error("cannot encode a picture: ", header.message);
  std::string base64(bytes / 3 * 4 + 5, '\0');
  base64.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(base64.data()), png.data(), static_cast<int>(bytes)));
  return "data:image/png;base64," + base64;
}

}  // namespace scanstain
