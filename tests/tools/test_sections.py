import json

import numpy as np
import pytest
import tifffile
from conftest import refusal, save, succeed


def tissue(points, seed):
    """A round section of smooth random structure, from 0 to 1, at complex positions in um."""
    random = np.random.default_rng(seed)
    waves = random.uniform(0.003, 0.05, 120) * np.exp(2j * np.pi * random.uniform(size=120))
    field = sum(np.cos((points * wave).real + random.uniform(0, 7)) for wave in waves)
    return (np.abs(points) < 1700) * (0.55 + 0.45 * np.tanh(field / 8))


def grid(width, height):
    return np.arange(width) + 0.5 + 1j * (np.arange(height)[:, None] + 0.5)


@pytest.fixture(scope="module")
def brightfield(tmp_path_factory):
    path = tmp_path_factory.mktemp("sections") / "a.ome.tif"
    absorbed = tissue(10 * grid(400, 380) - (2000 + 1900j), 1)[..., None] * [0.6, 1.4, 0.5]
    tifffile.imwrite(path, (240 * np.exp(-absorbed)).astype(np.uint8), metadata={"PhysicalSizeX": 10})
    return path


@pytest.mark.parametrize(
    ("degrees", "pixel_um", "mirrored"), [(0, 10, False), (137, 10, False), (-71, 7, False), (200, 14, True)]
)
def test_fluorescence_is_registered_to_brightfield(degrees, pixel_um, mirrored, brightfield, tmp_path):
    def to_tissue(pixels):
        turned = (pixel_um * pixels - (2300 + 1800j)) * np.exp(1j * np.radians(degrees))
        return np.conj(turned) if mirrored else turned

    glow = 300 + 3000 * tissue(to_tissue(grid(4300 // pixel_um, 3900 // pixel_um)), 1) ** 2
    path = save(tmp_path / "b.ome.tif", np.random.default_rng(1).poisson(glow).astype(np.uint16), pixel_um)
    found = json.loads(succeed("sections", "register", brightfield, path))
    corners = np.array([100 + 100j, 300 + 100j, 200 + 300j])
    mapped = [1, 1j] @ np.array(found["matrix"]) @ [corners.real, corners.imag, np.ones(3)]
    assert np.abs(to_tissue(mapped) - (10 * corners - (2000 + 1900j))).max() < 5
    assert (found["mirrored"], found["scale"]) == (mirrored, pytest.approx(10 / pixel_um))


def test_unrelated_blank_and_tiny_sections_have_no_alignment(brightfield, tmp_path):
    other = 3000 * tissue(10 * grid(400, 380) - (2000 + 1900j), 2)
    for pixels in (other, np.zeros((300, 300)), np.full((1, 1), 9)):
        path = save(tmp_path / "b.ome.tif", pixels.astype(np.uint16), 10)
        assert "no credible alignment" in refusal("sections", "register", brightfield, path)
        assert "no credible alignment" in refusal("sections", "register", path, brightfield)


@pytest.mark.parametrize(("count", "max_distance"), [(400, 80), (6000, 200)])
def test_bent_sections_are_matched_from_tables_as_people_save_them(count, max_distance, tmp_path):
    random = np.random.default_rng(3)
    a = random.uniform(0, 50 * count**0.5, (count, 2))
    order = random.permutation(count)[: count * 9 // 10]
    b = (a + 45 * np.sin(a[:, ::-1] / 300) + random.normal(0, 1.5, a.shape))[order]
    np.savetxt(tmp_path / "a.csv", a, "%.2f", ",", header="x,y", comments="")
    rows = [f"{index};{y:.2f};{x:.2f}".replace(".", ",") for index, (x, y) in enumerate(b)]
    (tmp_path / "b.csv").write_text("\r\n".join(["\ufeffSection 2", "", "id;Y;X", *rows, ";;"]))
    np.savetxt(tmp_path / "truth.csv", np.c_[order, np.arange(len(order))], "%d", ",", header="a,b", comments="")
    command = ["sections", "match", tmp_path / "a.csv", tmp_path / "b.csv", "--max-distance", max_distance]
    header, *pairs = succeed(*command).splitlines()
    right = sum(order[int(second)] == int(first) for first, second in (pair.split(",") for pair in pairs))
    assert header == "a,b"
    assert min(right / len(order), right / len(pairs)) > 0.97
    assert json.loads(succeed(*command, "--truth", tmp_path / "truth.csv"))["precision"] == right / len(pairs)
    np.savetxt(tmp_path / "c.csv", b[::-1, ::-1] * [2, -2] + [0, 9], "%.2f", ",", header="x,y", comments="")
    (tmp_path / "ab.json").write_text('{"matrix": [[1, 0, 0], [0, 1, 0]]}')
    (tmp_path / "bc.json").write_text('{"matrix": [[0, 2, 0], [-2, 0, 9]]}')
    matrices = ["--matrix", tmp_path / "ab.json", "--matrix", tmp_path / "bc.json"]
    chains = succeed(*command[:4], tmp_path / "c.csv", *command[4:], *matrices).splitlines()
    assert chains == ["a,b,c", *(f"{pair},{len(b) - 1 - int(pair.split(',')[1])}" for pair in pairs)]
    (tmp_path / "b.csv").write_text("x,y\n")
    assert succeed(*command) == "a,b\n"
    assert "0 rows" in refusal(*command, "--truth", tmp_path / "truth.csv")
