"""Recall by meaning. It is on once the model has been fetched, and embeds only between transactions, in a thread."""

import math
import shutil
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeVar

import anyio

from moothall.rules.refusal import Fault, Refusal
from moothall.rules.text import one_line
from moothall.store import memory, memory_vectors
from moothall.store.database import Database, for_outsider
from moothall.store.memory import Decision
from moothall.store.projects import Projects

if TYPE_CHECKING:
    from moothall.hall.embedder import Embedder

T = TypeVar("T")

MODEL = "Xenova/all-MiniLM-L6-v2"
FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
PACKAGES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")
MOST_SECONDS = 5  # that a call waits for the model, before it goes on without
CATCH_UP_SECONDS = 0.5  # of those, for decisions that have no vector yet
UNRELATED = 0.25  # the cosine that unrelated texts stay under
_EMBEDDED_AT_ONCE, _LOADED_AT_ONCE = 16, 10_000


class Semantic:
    def __init__(self, database: Database) -> None:
        self._database = database
        # Beside the database, since clients strip the environment and that is the one path that `install` pins.
        self.folder = database.path.with_name("moothall-model")
        self._embedder: Embedder | None = None
        self._queue = anyio.CapacityLimiter(1)
        self._busy = threading.Lock()  # a thread that was given up on has left the queue, and may still be running

    @property
    def on(self) -> bool:
        return all((self.folder / name).exists() for name in FILES) and all(map(find_spec, PACKAGES))

    async def turn_on(self) -> int:
        """Fetch the model unless it is here, and embed every decision. Returns how many lacked a vector."""
        if not all(map(find_spec, PACKAGES)):
            fix = "Install moothall[semantic] from the same clone, wheel or git URL."
            raise Refusal("no_extra", "The extra `semantic` is not installed.", fix)
        if not self.on:
            await anyio.to_thread.run_sync(self._fetch, abandon_on_cancel=True)
        return await self._embed_backlog(math.inf)

    async def turn_off(self) -> None:
        if self.folder.exists():
            await anyio.to_thread.run_sync(shutil.rmtree, self.folder)
        await self._database.write(memory_vectors.clear)

    async def catch_up(self) -> None:
        """Embed the newest decisions that lack a vector, for a bounded time. The next recall reports any fault."""
        if self.on:
            with anyio.move_on_after(MOST_SECONDS), suppress(Fault):
                await self._embed_backlog(CATCH_UP_SECONDS)

    async def fuse(self, query: str, projects: Projects, by_words: Mapping[int, float], most: int) -> dict[int, float]:
        """BM25 scores blended with closeness in meaning; or as they are, if the model is off or out of time."""
        if self.on:
            with anyio.move_on_after(MOST_SECONDS):
                await self._embed_backlog(CATCH_UP_SECONDS)
                await self._load_vectors()
                return _blend(
                    by_words, await self._compute(lambda model: model.nearest(query, projects, most, by_words))
                )
        return dict(by_words)

    async def _embed_backlog(self, seconds: float) -> int:
        done, stop = 0, time.monotonic() + seconds
        while time.monotonic() < stop and (
            batch := await self._database.read(
                lambda c: memory.numbered(c, memory_vectors.lacking(c, _EMBEDDED_AT_ONCE))
            )
        ):
            made = await self._compute(partial(_vectors, batch))
            await self._database.write(partial(memory_vectors.add, made=made))
            done += len(made)
        return done

    async def _load_vectors(self) -> None:
        while new := await self._database.read(
            lambda c: memory_vectors.after(c, self._embedder.newest if self._embedder else 0, _LOADED_AT_ONCE)
        ):
            await self._compute(lambda model: model.hold(new))

    async def _compute(self, work: "Callable[[Embedder], T]") -> T:
        def run() -> T:
            with self._busy:
                self._embedder = self._embedder or self._load()
                return work(self._embedder)

        return await anyio.to_thread.run_sync(run, abandon_on_cancel=True, limiter=self._queue)

    def _load(self) -> "Embedder":
        try:
            from moothall.hall.embedder import Embedder

            return Embedder(*(self.folder / name for name in FILES))
        except Exception as error:  # the runtime's errors share no narrower base
            detail = "." if for_outsider.get() else f" from {self.folder}: {one_line(str(error), 200)}"
            problem = f"The model for recall cannot be loaded{detail}"
            raise Fault("bad_model", problem, "Run `moothall semantic --off`, then `moothall semantic`.") from error

    def _fetch(self) -> None:
        from huggingface_hub import hf_hub_download

        try:
            for name in FILES:
                hf_hub_download(MODEL, name, local_dir=self.folder, token=False)
        except Exception as error:  # the hub's, the network's or the disk's
            problem = f"{MODEL} could not be fetched: {one_line(str(error), 200)}"
            raise Fault("no_model", problem, "Check the connection, and try again.") from error


def _vectors(batch: Mapping[int, Decision], model: "Embedder") -> dict[int, bytes]:
    return {number: model.vector(decision) for number, decision in batch.items()}


def _blend(by_words: Mapping[int, float], cosines: Mapping[int, float]) -> dict[int, float]:
    """A sum of scores, which unlike a fusion of ranks keeps how far ahead a hit is."""
    best = max(by_words.values(), default=1)
    scores = {number: score / best for number, score in by_words.items()}
    for number, cosine in cosines.items():
        if cosine > UNRELATED:
            scores[number] = scores.get(number, 0) + 2 * (cosine - UNRELATED)
    return scores
