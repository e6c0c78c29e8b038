"""A data set's episodes as a page needs them: video that any browser plays, and the tool's path."""

import asyncio
import math
import os
import threading
from collections import OrderedDict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel

from spt.arrays import Pixels
from spt.data.dataset import open_dataset
from spt.data.episode import Dataset, Episode
from spt.data.lerobot_meta import INFO_FILE
from spt.data.still import fitted
from spt.data.video import encode_video
from spt_app.console.route import json_router
from spt_app.inspecting.motion import Motion
from spt_app.inspecting.tool_paths import Paths, tool_paths

VIDEO_CACHE_BYTES = 64 << 20

_MOST_FPS, _MOST_FRAMES = 30, 3600  # of a video; a faster or longer recording has frames left out
_MOST_POINTS, _OTHER_POINTS, _OTHERS = 400, 60, 40
_WORKERS = min(max((os.cpu_count() or 1) // 2, 1), 4)  # the other cores are the policy's and the arm's


class Track(BaseModel):
    episode: int
    times_s: list[float]
    points: list[tuple[float, float, float]]


class Tracks(BaseModel):
    spatial: bool  # the coordinates are x, y and z; otherwise the states' three main directions
    labels: tuple[str, str, str]
    tracks: list[Track]


class _Abandoned(Exception):
    pass


class Shelf:
    """With `growing`, the folder is being recorded into, and may hold nothing yet."""

    def __init__(self, folder: Path, growing: bool = False) -> None:
        self.folder, self._growing = folder, growing
        self._dataset = None if growing else open_dataset(folder)
        self._written_ns: int | None = None
        self._paths: tuple[Dataset, Paths] | None = None
        self._videos: OrderedDict[tuple[int, str], bytes] = OrderedDict()
        self._opening, self._drawing, self._caching = threading.Lock(), threading.Lock(), threading.Lock()
        self._encoders = ThreadPoolExecutor(_WORKERS, "video")

    @property
    def dataset(self) -> Dataset | None:
        with self._opening:
            info = self.folder / INFO_FILE
            if self._growing and info.exists() and (written_ns := info.stat().st_mtime_ns) != self._written_ns:
                self._dataset, self._written_ns = open_dataset(self.folder), written_ns
            return self._dataset

    def close(self) -> None:
        self._encoders.shutdown(wait=False, cancel_futures=True)

    def routes(self) -> APIRouter:
        router = json_router()

        @router.get("/paths")
        def some_paths() -> Tracks:
            """Of episodes from all over the data set, to see one against."""
            dataset, _ = self._find(None)
            return self._tracks(dataset, dataset.episodes[:: math.ceil(len(dataset) / _OTHERS)], _OTHER_POINTS)

        @router.get("/{episode}/path")
        def path(episode: int) -> Tracks:
            dataset, found = self._find(episode)
            return self._tracks(dataset, (found,), _MOST_POINTS)

        @router.get(
            "/{episode}/video/{camera}", response_class=Response, responses={200: {"content": {"video/mp4": {}}}}
        )
        async def video(episode: int, camera: int, request: Request) -> Response:
            """H.264, whatever the recording's format. `camera` counts from 0."""
            dataset, found = await asyncio.to_thread(self._find, episode)
            if not 0 <= camera < len(dataset.cameras):
                raise HTTPException(404, f"there is no camera {camera}. The data set has {len(dataset.cameras)}.")
            if cached := self._cached(key := (episode, dataset.cameras[camera])):
                return Response(cached, media_type="video/mp4")
            # Someone who leafs through the episodes must not wait for the videos of those that they have left.
            left = threading.Event()
            work = asyncio.wrap_future(self._encoders.submit(self._encode, key, found, dataset.fps, left))
            try:
                while not (await asyncio.wait([work], timeout=0.05))[0]:
                    if await request.is_disconnected():
                        return Response(status_code=499)
                return Response(work.result(), media_type="video/mp4")
            finally:
                left.set()
                work.cancel()

        return router

    def _find(self, index: int | None) -> tuple[Dataset, Episode]:
        """For None, any."""
        dataset = self.dataset
        if dataset is None or not (found := [each for each in dataset if index in (each.index, None)]):
            raise HTTPException(404, f"{self.folder} has no such episode.")
        return dataset, found[0]

    def _tracks(self, dataset: Dataset, episodes: tuple[Episode, ...], most: int) -> Tracks:
        with self._drawing:
            if not self._paths or self._paths[0] is not dataset:
                self._paths = dataset, tool_paths(dataset, Motion(dataset))
            paths = self._paths[1]
        tracks = []
        for episode in episodes:
            points = np.asarray(paths.points[episode.index], np.float64)
            frames = np.unique(np.linspace(0, len(points) - 1, most).round().astype(int))
            frames = frames[np.isfinite(points[frames]).all(axis=1)]
            times_s, rounded = (frames / dataset.fps).round(3).tolist(), points[frames].round(5).tolist()
            tracks.append(Track(episode=episode.index, times_s=times_s, points=rounded))
        return Tracks(spatial=paths.spatial, labels=paths.labels, tracks=tracks)

    def _cached(self, key: tuple[int, str]) -> bytes | None:
        with self._caching:
            if key in self._videos:
                self._videos.move_to_end(key)
            return self._videos.get(key)

    def _encode(self, key: tuple[int, str], episode: Episode, fps: float, left: threading.Event) -> bytes:
        stride = max(round(fps / _MOST_FPS), math.ceil(len(episode) / _MOST_FRAMES))

        def pictures() -> Iterator[Pixels]:
            for picture in islice(episode.images(key[1]), 0, None, stride):
                if left.is_set():
                    raise _Abandoned
                yield fitted(picture)

        video = self._cached(key) or encode_video(pictures(), fps / stride)
        with self._caching:
            self._videos[key] = video
            while sum(map(len, self._videos.values())) > VIDEO_CACHE_BYTES:
                self._videos.popitem(last=False)
        return video
