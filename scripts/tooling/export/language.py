"""A language model as the two graphs that a device runs: prefill, and a decode step.

Both take token embeddings and have static shapes. Both give the logits of the next token, and
each layer's keys and values for the tokens that they were given.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from tooling.export.network import Network, texts

MODEL = "HuggingFaceTB/SmolLM2-135M"
PROMPT_TOKENS = 128
# Softmax makes this a zero. Minus infinity would leave int8 no range for the scores.
_MASKED = -100.0


class KeyValueCache:
    """What a layer of transformers asks of a cache, on tensors that the graph takes and gives."""

    def __init__(self, past: Sequence[Tensor]) -> None:
        self.past = past
        self.added: list[Tensor] = []

    def update(
        self, keys: Tensor, values: Tensor, layer: int, *_: Any, **__: Any
    ) -> tuple[Tensor, Tensor]:
        self.added += [keys, values]
        if not self.past:
            return keys, values
        past_keys, past_values = self.past[2 * layer : 2 * layer + 2]
        return torch.cat([past_keys, keys], dim=2), torch.cat([past_values, values], dim=2)


class Step(nn.Module):
    """The model on the tokens at some positions, with all before them in the cache."""

    cos: Tensor
    sin: Tensor
    mask: Tensor | None

    def __init__(self, model: Any, positions: range) -> None:
        super().__init__()
        self.layers, self.norm, self.head = model.model.layers, model.model.norm, model.lm_head
        cos, sin = model.model.rotary_emb(model.lm_head.weight, torch.tensor([positions]))
        self.register_buffer("cos", cos)
        self.register_buffer("sin", sin)
        mask = torch.full((1, 1, len(positions), positions.stop), _MASKED, dtype=model.dtype)
        self.register_buffer("mask", mask.triu(positions.start + 1) if len(positions) > 1 else None)

    def forward(self, hidden: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
        cache = KeyValueCache(past)
        for layer in self.layers:
            hidden = layer(
                hidden,
                attention_mask=self.mask,
                position_embeddings=(self.cos, self.sin),
                cache=cache,
            )
        assert len(cache.added) == 2 * len(self.layers), "transformers has not used the cache"
        return self.head(self.norm(hidden[:, -1:])), *cache.added


def prefill(dtype: torch.dtype, layers: int | None = None) -> Network:
    model, embeddings = _load(dtype, layers)
    samples: list[tuple[Tensor, ...]] = [(text[:, :PROMPT_TOKENS].clone(),) for text in embeddings]
    return Network(Step(model, range(PROMPT_TOKENS)).eval(), samples)


def decode(dtype: torch.dtype, layers: int | None = None) -> Network:
    model, embeddings = _load(dtype, layers)
    read_prompt = Step(model, range(PROMPT_TOKENS))
    samples = []
    for text in embeddings:
        _, *cache = read_prompt(text[:, :PROMPT_TOKENS])
        samples.append((text[:, PROMPT_TOKENS:].clone(), *(part.contiguous() for part in cache)))
    return Network(Step(model, range(PROMPT_TOKENS, PROMPT_TOKENS + 1)).eval(), samples)


def _load(dtype: torch.dtype, layers: int | None) -> tuple[Any, list[Tensor]]:
    """The model with its first layers, and some prompts' embeddings with one more token each."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=dtype, attn_implementation="eager")
    model.model.layers = model.model.layers[:layers]
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    # Only quantisation needs more than one sample.
    chosen = texts()[: 1 if dtype == torch.bfloat16 else None]
    tokens = tokenizer(chosen, max_length=PROMPT_TOKENS + 1, truncation=True, return_tensors="pt")
    return model.eval(), [model.model.embed_tokens(row[None]) for row in tokens.input_ids]
