import cv2
import numpy as np

from spt.model.request import shrink


def test_a_picture_of_any_shape_shrinks_to_the_means_of_its_areas():
    rng = np.random.default_rng(0)
    shapes = [(480, 640, 64), (720, 1280, 128), (1080, 1920, 64), (1000, 7, 16), (256 * 16, 40, 16), (255 * 8, 99, 64)]
    shapes += [(4 * rng.integers(1, 100), rng.integers(1, 200), 16) for _ in range(40)]
    for height, width, size in shapes:
        noise = rng.integers(256, size=(height, width, 3), dtype=np.uint8)
        for picture in (noise, noise[::-1, :, ::-1], np.full_like(noise, 255)):
            means = cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA)
            assert np.abs(shrink(picture, size).astype(int) - means).max() <= 1
