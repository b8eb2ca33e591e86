"""The classes of the street benchmarks: their ids in each dataset, and their usual colours."""

from typing import NamedTuple


class CityClass(NamedTuple):
    cityscapes: int  # the label id, which GTA5 shares
    synthia: int | None
    colour: int


class CamVidClass(NamedTuple):
    idda: tuple[int, ...]
    colour: int


CITY = {
    "road": CityClass(7, 3, 0x804080),
    "sidewalk": CityClass(8, 4, 0xF423E8),
    "building": CityClass(11, 2, 0x464646),
    "wall": CityClass(12, 21, 0x66669C),
    "fence": CityClass(13, 5, 0xBE9999),
    "pole": CityClass(17, 7, 0x999999),
    "traffic_light": CityClass(19, 15, 0xFAAA1E),
    "traffic_sign": CityClass(20, 9, 0xDCDC00),
    "vegetation": CityClass(21, 6, 0x6B8E23),
    "terrain": CityClass(22, None, 0x98FB98),
    "sky": CityClass(23, 1, 0x4682B4),
    "person": CityClass(24, 10, 0xDC143C),
    "rider": CityClass(25, 17, 0xFF0000),
    "car": CityClass(26, 8, 0x00008E),
    "truck": CityClass(27, None, 0x000046),
    "bus": CityClass(28, 19, 0x003C64),
    "train": CityClass(31, None, 0x005064),
    "motorcycle": CityClass(32, 12, 0x0000E6),
    "bicycle": CityClass(33, 11, 0x770B20),
}
SYNTHIA_16 = [name for name, one in CITY.items() if one.synthia]
SYNTHIA_13 = [name for name in SYNTHIA_16 if name not in ("wall", "fence", "pole")]

# In the order of CamVid's ids. Which IDDA ids make up each class is our choice, not a published protocol.
CAMVID = {
    "sky": CamVidClass((20,), 0x808080),
    "building": CamVidClass((1, 11), 0x800000),
    "pole": CamVidClass((5,), 0xC0C080),
    "road": CamVidClass((6, 7), 0x804080),
    "pavement": CamVidClass((8,), 0x3C28DE),
    "tree": CamVidClass((9, 19), 0x808000),
    "sign": CamVidClass((12, 13), 0xC08080),
    "fence": CamVidClass((2,), 0x404080),
    "car": CamVidClass((10,), 0x400080),
    "pedestrian": CamVidClass((4,), 0x404000),
    "bicyclist": CamVidClass((16, 17, 18), 0x0080C0),
}
