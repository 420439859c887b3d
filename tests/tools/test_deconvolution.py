import numpy as np
import pytest
import tifffile
from conftest import succeed

color = pytest.importorskip("skimage.color")
data = pytest.importorskip("skimage.data")


@pytest.mark.parametrize(
    ("markers", "vectors"),
    [
        ("A=haematoxylin,B=dab", color.rgb_from_hdx),
        ("A=hematoxylin,B=eosin,C=DAB", color.rgb_from_hed),
        ("A=haematoxylin,B=dab,C=fast-red", [*color.rgb_from_hdx[:2], color.rgb_from_rbd[0]]),
    ],
)
def test_the_presets_unmix_a_real_picture_as_scikit_image_does(markers, vectors, tmp_path):
    picture = data.immunohistochemistry().clip(1)
    tifffile.imwrite(tmp_path / "ihc.tif", picture)
    succeed("sections", "cells", tmp_path / "ihc.tif", "--markers", markers, "--amounts", "-o", tmp_path / "out.tif")
    found = np.moveaxis(tifffile.imread(tmp_path / "out.tif"), 0, -1) / 10_000
    units = np.array(vectors) / np.linalg.norm(vectors, axis=1, keepdims=True)
    expected = 6 * color.separate_stains(picture, np.linalg.inv(units))[..., : found.shape[-1]]  # its unit is 6 decades
    # Its three-stain table has the same haematoxylin and DAB, rounded to two decimals.
    assert np.abs(found - expected).max() < (0.03 if "eosin" in markers else 2e-4)
