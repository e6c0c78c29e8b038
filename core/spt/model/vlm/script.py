"""What a vision-language model is given to read, as tokens with places for images and states."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from tokenizers import Tokenizer

from spt.errors import UserError
from spt.model.vlm.family import Family
from spt.preference import Prompt

MOST_TOKENS = 512  # of one text
STARVLA_QUERY = "\N{LEFT-POINTING MAGNIFYING GLASS}"


def starvla_template(queries: int, prompt: str | None = None) -> str:
    """StarVLA's text up to its queries, which can't see what follows them. `prompt` is its `CoT_prompt`."""
    marks = STARVLA_QUERY * queries
    asking = f"{{instruction}} Please predict the next {queries} robot actions: <action>{marks}<action>."
    return (prompt or "{instruction}").replace("{instruction}", asking).rpartition(marks)[0]


@dataclass(frozen=True)
class Script:
    opening: tuple[int, ...]  # nothing in it depends on what is sensed, so samples can share it
    body: tuple[int, ...]
    images: tuple[int, ...]  # where in the body each begins
    soft: tuple[int, ...]  # the places of states, then of queries


class Writer:
    """With a `template`, the images come before the text, as in StarVLA. Otherwise the text is in the opening."""

    def __init__(self, tokenizer: bytes, family: Family, image: Sequence[int], template: str | None) -> None:
        self._tokenizer = Tokenizer.from_buffer(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # an instruction with <image> in it is only text
        self._family, self._image, self._template = family, tuple(image), template
        self.words = lru_cache(maxsize=4096)(self._words)
        self._script = lru_cache(maxsize=4096)(self._write)

    def to_act(self, prompt: Prompt, cameras: int, states: int, queries: int) -> Script:
        if self._template is None:
            return self._script(" ".join(prompt.sentences), cameras, states, (), queries)
        numbers = (f"Preference: {dial.phrase.replace('{}', dial.value)}." for dial in prompt.dials)
        text = self._template.replace("{instruction}", " ".join([*prompt.sentences, *numbers]))
        return self._script(text, cameras, states, (), queries)

    def to_answer(self, question: str, images: int, states: int) -> Script:
        return self._script(question, images, states, self._family.assistant, 0)

    def _words(self, text: str) -> tuple[int, ...]:
        if len(text) > 20 * MOST_TOKENS or len(ids := self._encode(text)) > MOST_TOKENS:
            raise UserError(f'"{text[:40]}…" is longer than {MOST_TOKENS} tokens. Shorten it.')
        return ids

    def _encode(self, text: str) -> tuple[int, ...]:
        return tuple(self._tokenizer.encode(text.encode(errors="replace").decode(), add_special_tokens=False).ids)

    def _markup(self, pieces: Sequence[str]) -> list[int]:
        tokens: list[int] = []
        for piece in pieces:
            if not piece.startswith("<"):
                tokens += self.words(piece)
            elif (token := self._tokenizer.token_to_id(piece)) is not None:
                tokens.append(token)
            else:
                raise UserError(f"the backbone's tokenizer lacks {piece}. Use its Instruct version.")
        return tokens

    def _write(self, text: str, images: int, states: int, closing: tuple[str, ...], queries: int) -> Script:
        family, text_first = self._family, self._template is None
        tokens = [*self._markup(["<|im_start|>"]), *self.words(family.user + text * text_first)]
        starts = []
        for _ in range(images):
            tokens += self._markup(family.before_image)
            starts.append(len(tokens))
            tokens += [*self._image, *self._markup(family.after_image)]
        tokens += () if text_first else self.words(text)
        soft = list(range(len(tokens), len(tokens) + states))
        query = self.words(STARVLA_QUERY)[-1]
        tokens += [query] * states + self._markup(closing)
        soft += range(len(tokens), len(tokens) + queries)
        tokens += [query] * queries
        cut = min(starts + soft)
        starts, soft = ([place - cut for place in places] for places in (starts, soft))
        return Script(tuple(tokens[:cut]), tuple(tokens[cut:]), tuple(starts), tuple(soft))
