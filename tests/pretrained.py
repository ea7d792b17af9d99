"""Tiny Hugging Face models of each family, with random weights and real tokenizers."""

import io
import json
import warnings

import sentencepiece
import torch
import transformers as hf

from tests.support import polite_pairs

FAMILIES = ["t5", "marian", "marian-group", "marian-split", "m2m100", "nllb"]
ADAPTING = {"run.precision": "fp32", "data.dev_size": 20}

_SHAPE = {"d_model": 32, "dropout": 0.0, "scale_embedding": True, "max_position_embeddings": 64}
_SHAPE["init_std"] = 0.15  # at the usual 0.02, so narrow a model hardly heeds its source
_SHAPE |= {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in {"layers": 1, "attention_heads": 2, "ffn_dim": 64}.items()
}
_PROMPT = "translate English to German French:"


def write_tiny_model(family, folder, seed=0):
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(seed)
    with warnings.catch_warnings(action="ignore"):  # Marian's tokenizer recommends sacremoses
        model, pieces = _BUILDERS[family.split("-")[0]](family, folder)
    for part in (model, pieces):
        part.save_pretrained(folder)
    return folder


def _subwords(side, path=None, kind="unigram"):
    texts = [_PROMPT, *(text for pair in polite_pairs(100) for text in pair[side])]
    proto = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=proto,
        model_type=kind,
        vocab_size=150,
        hard_vocab_limit=False,
        character_coverage=1,
        normalization_rule_name="identity",  # the default's table takes 240 kB
        minloglevel=2,
    )
    if path:
        path.write_bytes(proto.getvalue())
    model = sentencepiece.SentencePieceProcessor(model_proto=proto.getvalue())
    return {model.id_to_piece(index): model.get_score(index) for index in range(3, len(model))}


def _numbered(pieces, path=None):
    vocabulary = {piece: index for index, piece in enumerate(dict.fromkeys(pieces))}
    if path:
        path.write_text(json.dumps(vocabulary), "utf-8")
    return vocabulary


def _t5(family, folder):
    scores = {"<pad>": 0.0, "</s>": 0.0, "<unk>": 0.0} | _subwords(slice(2))
    pieces = hf.T5Tokenizer([*scores.items()], extra_ids=2)
    prefixes = {"de": "translate English to German: ", "fr": "translate English to French: "}
    config = hf.T5Config(
        vocab_size=len(pieces) + 3,  # real tables have spare rows too
        d_model=32,
        d_kv=16,
        d_ff=64,
        num_layers=1,
        num_heads=2,
        decoder_start_token_id=0,
        task_specific_params={f"translation_en_to_{k}": {"prefix": v} for k, v in prefixes.items()},
    )
    return hf.T5ForConditionalGeneration(config), pieces


def _madlad(family, folder):
    """A T5 with codes for its targets, whose decoder starts from another token than its pad."""
    codes = dict.fromkeys(["<2de>", "<2en>", "<2fr>", "<2zh>", "<2zh_Hant>", "<2translate>"], 0.0)
    scores = {"<s>": 0.0, "</s>": 0.0, "<unk>": 0.0, "<pad>": 0.0} | codes | _subwords(slice(2))
    pieces = hf.T5Tokenizer([*scores.items()], extra_ids=0)
    config = hf.T5Config(
        vocab_size=len(pieces),
        d_model=32,
        d_kv=16,
        d_ff=64,
        num_layers=1,
        num_heads=2,
        feed_forward_proj="gated-gelu",
        pad_token_id=3,
        decoder_start_token_id=0,
    )
    return hf.T5ForConditionalGeneration(config), pieces


def _llama(family, folder):
    scores = {"<pad>": 0.0, "</s>": 0.0, "<unk>": 0.0} | _subwords(slice(2))
    pieces = hf.T5Tokenizer([*scores.items()], extra_ids=0)
    pieces.chat_template = "{{ messages[0].content[-60:] }}:"
    if family == "llama-structured":  # as TranslateGemma's
        pieces.chat_template = (
            "{% set part = messages[0].content[0] %}"
            "{{ part.source_lang_code + part.target_lang_code + part.text }}"
        )
    config = hf.LlamaConfig(
        vocab_size=len(pieces),
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=1,
        num_attention_heads=2,
        initializer_range=0.3,
        eos_token_id=1,
    )
    return hf.LlamaForCausalLM(config), pieces


def _marian(family, folder):
    files = [folder / name for name in ("source.spm", "target.spm", "vocab.json")]
    source, target = _subwords(slice(1), files[0]), _subwords(slice(1, 2), files[1])
    codes = [">>deu<<", ">>nld<<"] if family == "marian-group" else []
    options, is_split = {}, family == "marian-split"
    if is_split:
        options = {"separate_vocabs": True, "target_vocab_file": str(folder / "target_vocab.json")}
        sides = [["</s>", "<unk>", "<pad>", *side] for side in (source, target)]
        reading, writing = map(_numbered, sides, (files[2], folder / "target_vocab.json"))
    else:
        reading = writing = _numbered(
            ["</s>", "<unk>", *codes, *source, *target, "<pad>"], files[2]
        )
    pieces = hf.MarianTokenizer(
        *map(str, files), source_lang="en", target_lang="gmw" if codes else "de", **options
    )
    config = hf.MarianConfig(
        vocab_size=len(reading),
        decoder_vocab_size=len(writing),
        share_encoder_decoder_embeddings=not is_split,
        pad_token_id=writing["<pad>"],
        decoder_start_token_id=writing["<pad>"],
        eos_token_id=0,
        **_SHAPE,
    )
    model = hf.MarianMTModel(config)
    model.final_logits_bias.normal_(std=0.02)
    return model, pieces


def _m2m100(family, folder):
    files = [folder / "vocab.json", folder / "sentencepiece.bpe.model"]
    _numbered(["<s>", "<pad>", "</s>", "<unk>", *_subwords(slice(2), files[1])], files[0])
    pieces = hf.M2M100Tokenizer(*map(str, files))
    size = max(pieces.lang_code_to_id.values()) + 1 + pieces.num_madeup_words
    return hf.M2M100ForConditionalGeneration(hf.M2M100Config(vocab_size=size, **_SHAPE)), pieces


def _nllb(family, folder):
    words = _subwords(slice(2), kind="bpe")
    cuts = ((word[:at], word[at:]) for word in words for at in range(1, len(word)))
    merges = [halves for halves in cuts if words.keys() >= set(halves)]
    pieces = hf.NllbTokenizer(_numbered(["<s>", "<pad>", "</s>", "<unk>", *words]), merges)
    config = hf.M2M100Config(vocab_size=len(pieces) + 2, **_SHAPE)
    return hf.M2M100ForConditionalGeneration(config), pieces


_BUILDERS = {"t5": _t5, "marian": _marian, "m2m100": _m2m100, "nllb": _nllb}
_BUILDERS |= {"madlad": _madlad, "llama": _llama}
