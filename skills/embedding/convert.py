"""Turn a Hugging Face sentence encoder into an int8 CTranslate2 folder, without torch.

Run as `python convert.py NAME_OR_FOLDER TARGET`. It is a process of its own because it needs
several times the memory that serving does.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import common_spec, transformer_spec
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file
from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer

FILES = [
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
    "sentencepiece.bpe.model",
]
# RoBERTa numbers its positions from after the padding index.
FIRST_POSITION = {"bert": 0, "roberta": 2, "xlm-roberta": 2}
MAX_TOKENS = 128


def read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def encoder_spec(config: dict[str, Any], tensors: dict[str, Any]) -> Any:
    spec = transformer_spec.TransformerEncoderSpec(
        num_layers=config["num_hidden_layers"],
        num_heads=config["num_attention_heads"],
        pre_norm=False,
        activation=common_spec.Activation.GELU,
        layernorm_embedding=True,
    )
    spec.scale_embeddings = False
    spec.embeddings[0].weight = tensors["embeddings.word_embeddings.weight"]
    # Every token is of type 0, so that embedding folds into the positions.
    positions = tensors["embeddings.position_embeddings.weight"]
    spec.position_encodings.encodings = (
        positions[FIRST_POSITION[config["model_type"]] :]
        + tensors["embeddings.token_type_embeddings.weight"][0]
    )

    norms = {"embeddings": spec.layernorm_embedding}
    linears = {}
    for index, layer in enumerate(spec.layer):
        prefix = f"encoder.layer.{index}"
        for kind in ("weight", "bias"):
            tensors[f"{prefix}.qkv.{kind}"] = np.concatenate(
                [tensors[f"{prefix}.attention.self.{x}.{kind}"] for x in ("query", "key", "value")]
            )
        norms[f"{prefix}.attention.output"] = layer.self_attention.layer_norm
        norms[f"{prefix}.output"] = layer.ffn.layer_norm
        linears[f"{prefix}.qkv"] = layer.self_attention.linear[0]
        linears[f"{prefix}.attention.output.dense"] = layer.self_attention.linear[1]
        linears[f"{prefix}.intermediate.dense"] = layer.ffn.linear_0
        linears[f"{prefix}.output.dense"] = layer.ffn.linear_1
    for name, norm in norms.items():
        norm.gamma = tensors[f"{name}.LayerNorm.weight"]
        norm.beta = tensors[f"{name}.LayerNorm.bias"]
    for name, linear in linears.items():
        linear.weight, linear.bias = tensors[f"{name}.weight"], tensors[f"{name}.bias"]
    return spec


def is_same_tokenizer(pieces: Path, tokenizer: Tokenizer) -> bool:
    """Whether it is that SentencePiece model, numbered as XLM-RoBERTa's is, and nothing more."""
    described = json.loads(tokenizer.to_str())
    if not (pieces.exists() and (described["normalizer"] or {}).get("type") == "Precompiled"):
        return False
    processor = SentencePieceProcessor(model_proto=pieces.read_bytes())
    own = processor.id_to_piece(list(range(3, len(processor))))
    numbered = [tokenizer.id_to_token(number) for number in range(tokenizer.get_vocab_size())]
    is_framed = tokenizer.encode("").ids == [0, 2]
    return is_framed and numbered == ["<s>", "<pad>", "</s>", "<unk>", *own, "<mask>"]


def save_tokenizer(source: Path, target: Path) -> None:
    wanted = read_json(source / "sentence_bert_config.json").get("max_seq_length", MAX_TOKENS)
    longest, pieces = min(wanted, MAX_TOKENS), source / "sentencepiece.bpe.model"
    tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(longest)
    # For 250,000 pieces, SentencePiece itself holds 50 MB where `tokenizers` holds 290.
    if is_same_tokenizer(pieces, tokenizer):
        shutil.copyfile(pieces, target / "sentencepiece.model")
        (target / "longest").write_text(str(longest))
    else:
        tokenizer.save(str(target / "tokenizer.json"), pretty=False)


def convert(source: Path, target: Path) -> None:
    if missing := [name for name in FILES[:3] if not (source / name).exists()]:
        raise ValueError(f"it has no {', '.join(missing)}")
    config = read_json(source / "config.json")
    if config.get("model_type") not in FIRST_POSITION or config.get("hidden_act") != "gelu":
        raise ValueError("only BERT and RoBERTa encoders run locally; use EMBEDDING_BASE_URL")
    tensors = {
        name.removeprefix("bert.").removeprefix("roberta."): tensor.astype(np.float32, copy=False)
        for name, tensor in load_file(source / "model.safetensors").items()
    }
    model = transformer_spec.TransformerEncoderModelSpec(encoder_spec(config, tensors))
    model.register_vocabulary(["0"] * config["vocab_size"])
    model.config.unk_token = "0"
    model.config.layer_norm_epsilon = config["layer_norm_eps"]
    model.validate()
    # We pass ids, never tokens. Loading a whole vocabulary would take half a second and 50 MB.
    model.register_vocabulary(["0"])
    model.optimize(quantization="int8")
    model.save(str(target))
    save_tokenizer(source, target)
    first_token = read_json(source / "1_Pooling/config.json").get("pooling_mode_cls_token")
    (target / "pooling").write_text("first" if first_token else "mean")


def main(name: str, target: str) -> None:
    source = name if Path(name).is_dir() else snapshot_download(name, allow_patterns=FILES)
    with tempfile.TemporaryDirectory(dir=Path(target).parent) as scratch:
        folder = Path(scratch, "model")
        folder.mkdir()
        convert(Path(source), folder)
        shutil.move(folder, target)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:
        # The parent shows standard output as the reason; progress goes to standard error.
        print(f"{type(error).__name__}: {error}".splitlines()[0])
        sys.exit(1)
