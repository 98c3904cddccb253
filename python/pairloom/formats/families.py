"""What transformers' tokenizer classes take for granted, so that their folders leave it unsaid.

A folder names its family by `tokenizer_class`, or else by the model type in `config.json`.
"""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

Vocabulary = Literal["vocab.json", "vocab.txt", "sentencepiece"]


class TemplateNames(NamedTuple):
    """Roles or tokens. A pair is `before first after_first before_second second after`."""

    before: str
    after: str
    after_first: str
    before_second: str = ""
    second_type_id: int = 0


class Family(NamedTuple):
    vocabulary: Vocabulary | None = None
    """The bare vocabulary that pairloom can complete to this family's tokenizer."""
    defaults: Mapping[str, Any] = {}
    """Settings that hold unless `tokenizer_config.json` states others."""
    template: TemplateNames | None = None
    """`None` leaves it to `add_bos_token` and `add_eos_token`."""
    mask_takes_space: bool = False
    """Whether `mask_token` takes the space before it along, unless its flags are stated."""
    first_pieces: tuple[str, ...] = ()
    """These take the place of a SentencePiece model's first `dropped_pieces`."""
    dropped_pieces: int = 0
    last_pieces: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()
    """Options that change the ids in ways which only the family's `tokenizer.json` spells out."""


def _roles(**tokens: str) -> dict[str, Any]:
    return {f"{role}_token": token for role, token in tokens.items()}


_END = "<|endoftext|>"
_TYPE_IDS = {"model_input_names": ["input_ids", "token_type_ids", "attention_mask"]}
_NO_TYPE_IDS = {"model_input_names": ["input_ids", "attention_mask"]}
_NO_PREFIX = {"add_prefix_space": False}
_LEFT_WITH_BOS = {"add_bos_token": True, "padding_side": "left"}
_BERT_NORMALIZER = {"do_lower_case": True, "tokenize_chinese_chars": True}

_BERT_ROLES = _roles(unk="[UNK]", sep="[SEP]", pad="[PAD]", cls="[CLS]", mask="[MASK]")
_DEBERTA_ROLES = _BERT_ROLES | _roles(bos="[CLS]", eos="[SEP]")
_ROBERTA_ROLES = _roles(
    bos="<s>", eos="</s>", unk="<unk>", sep="</s>", pad="<pad>", cls="<s>", mask="<mask>"
)

_BERT_TEMPLATE = TemplateNames("cls_token", "sep_token", "sep_token", second_type_id=1)
_ROBERTA_TEMPLATE = TemplateNames("cls_token", "sep_token", "sep_token", "sep_token")
_XLM_ROBERTA_TEMPLATE = TemplateNames("bos_token", "eos_token", "eos_token", "eos_token")

UNNAMED = Family()
"""Of a folder that names neither a class nor a model type."""
GENERIC = Family()
"""Of transformers' general classes, which take nothing for granted."""
UNKNOWN = Family()
"""Of any class that is not listed here. Compare these three with `is`."""

LONE_BERT = Family(
    "vocab.txt", _BERT_ROLES | _TYPE_IDS | {"tokenize_chinese_chars": True}, _BERT_TEMPLATE
)
"""Of a `vocab.txt` with no family, whose own tokens show whether it is in lower case."""
CLIP = Family(
    "vocab.json",
    _roles(bos="<|startoftext|>", eos=_END, unk=_END, pad=_END) | {"trim_offsets": False},
    _XLM_ROBERTA_TEMPLATE,
)
LLAMA = Family("sentencepiece", _roles(bos="<s>", eos="</s>", unk="<unk>") | _LEFT_WITH_BOS)
MBART = Family(None, _ROBERTA_ROLES | {"src_lang": "en_XX"}, mask_takes_space=True)

_BERT = Family("vocab.txt", _BERT_ROLES | _BERT_NORMALIZER | _TYPE_IDS, _BERT_TEMPLATE)
_GPT2 = Family("vocab.json", _roles(bos=_END, eos=_END, unk=_END) | _NO_PREFIX)
_ROBERTA = Family(
    "vocab.json",
    _ROBERTA_ROLES | _NO_PREFIX | _NO_TYPE_IDS | {"trim_offsets": True},
    _ROBERTA_TEMPLATE,
    mask_takes_space=True,
)
_T5 = Family(
    "sentencepiece",
    _roles(eos="</s>", unk="<unk>", pad="<pad>") | {"extra_ids": 100},
    TemplateNames("", "eos_token", "eos_token"),
)
_XLM_ROBERTA = Family(
    "sentencepiece",
    _ROBERTA_ROLES | _NO_TYPE_IDS,
    _XLM_ROBERTA_TEMPLATE,
    mask_takes_space=True,
    first_pieces=("<s>", "<pad>", "</s>", "<unk>"),
    dropped_pieces=3,
    last_pieces=("<mask>",),
)

_FAMILIES: dict[str, Family] = {
    **dict.fromkeys(["pretrained", "tokenizersbackend"], GENERIC),
    **dict.fromkeys(["bert", "electra", "mobilebert", "convbert", "squeezebert", "ernie"], _BERT),
    **dict.fromkeys(["layoutlm", "megatronbert", "lxmert", "blip", "vilt"], _BERT),
    **dict.fromkeys(["dpr", "dprquestionencoder", "dprcontextencoder"], _BERT),
    "distilbert": _BERT._replace(defaults={**_BERT.defaults, **_NO_TYPE_IDS}),
    "mpnet": Family(
        "vocab.txt",
        _ROBERTA_ROLES | _roles(unk="[UNK]") | _BERT_NORMALIZER | _NO_TYPE_IDS,
        _ROBERTA_TEMPLATE,
        mask_takes_space=True,
    ),
    **dict.fromkeys(["gpt2", "gptneo", "gptj", "gptbigcode", "opt", "codegen"], _GPT2),
    "gptneox": _GPT2._replace(vocabulary=None),
    "whisper": _GPT2._replace(
        template=TemplateNames("<|startoftranscript|> <|notimestamps|>", "eos_token", "", "", 1),
        refused=("language", "task", "predict_timestamps"),
    ),
    **dict.fromkeys(["roberta", "bart", "longformer", "led", "mvp"], _ROBERTA),
    "deberta": Family("vocab.json", _DEBERTA_ROLES | _NO_PREFIX | _TYPE_IDS, _BERT_TEMPLATE),
    "clip": CLIP,
    "openaigpt": Family("vocab.json", _roles(unk="<unk>") | _BERT_NORMALIZER),
    "qwen2": Family(None, _roles(eos=_END, unk=_END, pad=_END)),
    "llama": LLAMA,
    "gemma": Family(
        "sentencepiece", _roles(bos="<bos>", eos="<eos>", unk="<unk>", pad="<pad>") | _LEFT_WITH_BOS
    ),
    **dict.fromkeys(["t5", "mt5", "longt5"], _T5),
    **dict.fromkeys(["xlmroberta", "xlmrobertaxl"], _XLM_ROBERTA),
    "camembert": _XLM_ROBERTA._replace(
        first_pieces=("<s>NOTUSED", "<pad>", "</s>NOTUSED", "<unk>", "<unk>NOTUSED"),
        dropped_pieces=1,
    ),
    "debertav2": Family(
        "sentencepiece",
        _DEBERTA_ROLES | _TYPE_IDS,
        _BERT_TEMPLATE,
        refused=("do_lower_case", "split_by_punct"),
    ),
    "albert": Family(None, _DEBERTA_ROLES | _roles(unk="<unk>", pad="<pad>") | _TYPE_IDS),
    "mbart": MBART,
    "mbart50": MBART._replace(defaults={**MBART.defaults, "bos_token": None}),
    "nllb": MBART._replace(defaults={**MBART.defaults, "src_lang": "eng_Latn"}),
    "seamlessm4t": Family(None, _ROBERTA_ROLES | {"mask_token": None, "src_lang": "__eng__"}),
}


def named(name: str) -> Family:
    """The family of a class or a model type, such as `XLMRobertaTokenizerFast` or `xlm-roberta`."""
    stem = name.removesuffix("Fast").removesuffix("Tokenizer")
    key = stem.lower().replace("-", "").replace("_", "")
    return _FAMILIES.get(key, UNKNOWN) if name else UNNAMED
