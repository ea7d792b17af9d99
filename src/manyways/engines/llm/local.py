"""A decoder-only Hugging Face model, run in this process by transformers."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer

from manyways.batches import group_by_length
from manyways.engines.llm.engine import ChatRequest, LLMEngine, Reply, require_languages
from manyways.engines.protocol import Engine, SearchSettings, Steps, wait_in_steps
from manyways.errors import InputError
from manyways.models.families import WEIGHTS, missing_from
from manyways.models.folder import find_model
from manyways.models.pretrained_tokenizer import (
    SAFE_LOADING,
    explain_load_errors,
    quiet_transformers,
)
from manyways.networks.hardware import Hardware, explain_out_of_memory, inference_hardware
from manyways.text.languages import Languages, language_name

_BATCH_TOKENS = 4096  # of prompts and answers; their cache takes about 0.5 GB in a model of 2B
_WIDENED_BYTES = 5e9  # larger weights stay as they are stored, even on a CPU that is slow at it
_LACK_OF_MEMORY = "Try --set batch_tokens=512, or serve a quantised copy with llama.cpp."


def load(name: str | Path, languages: Languages | None, device: str, workers: int) -> Engine:
    pair, hardware = require_languages(str(name), languages), inference_hardware(device)
    name, folder, _ = find_model(name)
    if missing := missing_from(folder):
        raise InputError(f"Model {name} has no {missing}. Copy all of the model's files there.")
    return LLMEngine(LocalChat(name, folder, pair, hardware), pair)


class LocalChat:
    def __init__(self, name: str, folder: Path, languages: Languages, hardware: Hardware) -> None:
        """No code in the folder is run, and a .bin file may hold nothing but tensors."""
        self.name, self._languages, self._device = name, languages, hardware.device
        size = max(sum(file.stat().st_size for file in folder.glob(one)) for one in WEIGHTS)
        with (
            explain_out_of_memory(_LACK_OF_MEMORY),
            quiet_transformers(),
            explain_load_errors(name),
        ):
            self._pieces: Any = AutoTokenizer.from_pretrained(folder, **SAFE_LOADING)
            loaded: Any = AutoModelForCausalLM.from_pretrained(
                folder,
                dtype=hardware.dtype if size < _WIDENED_BYTES else "auto",
                weights_only=True,
                output_loading_info=True,
                **SAFE_LOADING,
            )
            network, loading = loaded
            if missing := loading["missing_keys"]:  # transformers would leave them random
                raise ValueError(f"its weights lack {min(missing)}")
            self._network: Any = network.to(self._device).eval()
        # TranslateGemma's template writes the whole prompt, from the text and two codes.
        self.has_own_prompt = "source_lang_code" in str(self._pieces.chat_template)
        ends = np.ravel([network.generation_config.eos_token_id]).tolist()
        self._ends = [end for end in {*ends, self._pieces.eos_token_id} if end is not None]
        self._window = getattr(network.config.get_text_config(), "max_position_embeddings", 2048)
        self._runner = ThreadPoolExecutor(1)  # searches take turns, a batch at a time

    def model(self, settings: SearchSettings) -> str:
        return self.name

    def steps(self, requests: Sequence[ChatRequest], settings: SearchSettings) -> Steps[Reply]:
        prompts = [self._encode(request.prompt) for request in requests]
        lengths = [len(ids) + one.max_tokens for ids, one in zip(prompts, requests, strict=True)]
        dropped = threading.Event()
        try:
            for group in group_by_length(lengths, settings.batch_tokens or _BATCH_TOKENS):
                rows = list(map(int, group))
                picker = _TokenPicker(
                    [requests[row] for row in rows], self._ends, settings, dropped
                )
                running = self._runner.submit(self._generate, [prompts[at] for at in rows], picker)
                yield from wait_in_steps(running)
                yield dict(zip(rows, running.result(), strict=True))
        finally:
            dropped.set()

    def _encode(self, prompt: str) -> list[int]:
        source, target = self._languages
        content: Any = prompt
        if self.has_own_prompt:
            codes = {"source_lang_code": source, "target_lang_code": target}
            content = [{"type": "text", "text": prompt, **codes}]
        if not self._pieces.chat_template:  # a model that only continues text
            ids = self._pieces(f"{prompt}\n\n{language_name(target)}:", verbose=False).input_ids
        else:
            with explain_load_errors(self.name):
                ids = self._pieces.apply_chat_template(
                    [{"role": "user", "content": content}],
                    add_generation_prompt=True,
                    enable_thinking=False,
                    return_dict=False,
                )
        if len(ids) >= self._window:
            raise InputError(
                f"Model {self.name} reads {self._window} tokens, and a prompt has {len(ids)}. "
                "Give a shorter one with --set prompt=FILE, or name another model."
            )
        return list(ids)

    def _generate(self, prompts: list[list[int]], picker: "_TokenPicker") -> list[Reply]:
        width = max(map(len, prompts))
        padded = [[self._ends[0]] * (width - len(ids)) + ids for ids in prompts]
        mask = [[0] * (width - len(ids)) + [1] * len(ids) for ids in prompts]
        with torch.inference_mode(), explain_out_of_memory(_LACK_OF_MEMORY):
            self._network.generate(
                torch.tensor(padded, device=self._device),
                attention_mask=torch.tensor(mask, device=self._device),
                max_new_tokens=min(max(picker.limits), self._window - width),
                logits_processor=[picker],
                eos_token_id=self._ends,
                pad_token_id=self._ends[0],
                do_sample=False,
                num_beams=1,
                repetition_penalty=1.0,
            )
        return [self._reply(*one) for one in zip(picker.picked, picker.ended, strict=True)]

    def _reply(self, picked: list[tuple[int, float]], has_ended: bool) -> Reply:
        text = self._pieces.decode([token for token, _ in picked], skip_special_tokens=True)
        tokens = [(self._pieces.decode([token]), log_prob) for token, log_prob in picked]
        return Reply(text, tokens, cut_off=not has_ended)


class _TokenPicker:
    """Chooses each row's next token for `generate`, so that a row has its own seed and limit."""

    def __init__(
        self,
        requests: Sequence[ChatRequest],
        ends: list[int],
        settings: SearchSettings,
        dropped: threading.Event,
    ) -> None:
        self._requests, self._ends, self._dropped = requests, ends, dropped
        self._min_p = settings.min_p
        self._randoms = [np.random.default_rng(request.seed) for request in requests]
        self.limits = [request.max_tokens for request in requests]
        self.picked: list[list[tuple[int, float]]] = [[] for _ in requests]
        self.ended = [False] * len(requests)

    def __call__(self, tokens: Tensor, logits: Tensor) -> Tensor:
        # tokens: (B, T); logits: (B, V) -> (B, V), where only the chosen token is finite
        log_probs = logits.float().log_softmax(-1)
        chosen = [self._pick(row, log_probs[row]) for row in range(len(logits))]
        columns = torch.tensor(chosen, device=logits.device)[:, None]
        return torch.full_like(logits, -torch.inf).scatter_(1, columns, 0)

    def _pick(self, row: int, log_probs: Tensor) -> int:
        picked, temperature = self.picked[row], self._requests[row].temperature
        if self.ended[row] or len(picked) == self.limits[row] or self._dropped.is_set():
            return self._ends[0]
        if not picked:  # an empty answer is never the translation
            log_probs[self._ends] = -torch.inf
        token = int(log_probs.argmax())
        if temperature:
            weights = ((log_probs - log_probs[token]) / temperature).exp().cpu().double().numpy()
            weights[weights < self._min_p] = 0
            token = int(self._randoms[row].choice(len(weights), p=weights / weights.sum()))
        self.ended[row] = token in self._ends
        if not self.ended[row]:
            picked.append((token, float(log_probs[token])))
        return token
