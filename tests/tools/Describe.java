import java.util.zip.CRC32;
import loci.common.DebugTools;
import loci.formats.ImageReader;
import loci.formats.MetadataTools;
import loci.formats.meta.IMetadata;

/** Prints what Bio-Formats finds in a file, opened as QuPath does: a JSON line for each series, level and channel. */
public class Describe {
  public static void main(String[] arguments) throws Exception {
    DebugTools.setRootLevel("OFF");
    IMetadata metadata = MetadataTools.createOMEXMLMetadata();
    ImageReader reader = new ImageReader();
    reader.setFlattenedResolutions(false);
    reader.setMetadataStore(metadata);
    reader.setId(arguments[0]);
    for (int series = 0; series < reader.getSeriesCount(); ++series) {
      reader.setSeries(series);
      for (int level = 0; level < reader.getResolutionCount(); ++level) {
        reader.setResolution(level);
        for (int channel = 0; channel < reader.getSizeC(); ++channel) {
          int width = reader.getSizeX(), height = reader.getSizeY();
          int across = Math.min(width, 2000), down = Math.min(height, 2000);
          CRC32 corner = new CRC32();  // of the last pixels, which lie at the file's end
          corner.update(reader.openBytes(reader.getIndex(0, channel, 0), width - across, height - down, across, down));
          System.out.printf(
              "{\"series\":%d,\"level\":%d,\"channel\":%d,\"name\":\"%s\",\"width\":%d,\"height\":%d,\"um\":%s,\"crc\":%d}%n",
              series, level, channel, metadata.getChannelName(series, channel), width, height,
              metadata.getPixelsPhysicalSizeX(series).value(), corner.getValue());
        }
      }
    }
  }
}
