"""Download a SmolLM2 model by name, and write it as one GGUF file at Q8_0.

Usage: convert.py NAME OUT. It runs in an environment of its own: see requirements.txt.
"""

import json
import sys
import tempfile
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from huggingface_hub import snapshot_download
from safetensors import safe_open

FILES = ["model.safetensors", "config.json", "tokenizer.json", "tokenizer_config.json"]
Q8_0 = gguf.GGMLQuantizationType.Q8_0


def describe(writer, config):
    heads = config["num_attention_heads"]
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_head_count(heads)
    writer.add_rope_dimension_count(config["hidden_size"] // heads)
    for key, add in {
        "vocab_size": writer.add_vocab_size,
        "hidden_size": writer.add_embedding_length,
        "intermediate_size": writer.add_feed_forward_length,
        "num_hidden_layers": writer.add_block_count,
        "num_key_value_heads": writer.add_head_count_kv,
        "max_position_embeddings": writer.add_context_length,
        "rope_theta": writer.add_rope_freq_base,
        "rms_norm_eps": writer.add_layer_norm_rms_eps,
    }.items():
        add(config[key])


def add_tokenizer(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokens = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(tokens)
    for added in tokenizer["added_tokens"]:
        if added["special"]:
            kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([tokens[number] for number in range(len(tokens))])
    writer.add_token_types(kinds)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    writer.add_add_bos_token(False)


def interleaved(matrix, head_size):
    """Transformers rotates row i of a head with row i + half; GGML rotates neighbours."""
    rows = np.arange(len(matrix))
    within = rows % head_size
    return matrix[rows - within + within // 2 + within % 2 * (head_size // 2)]


def add_weights(writer, folder, config):
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with safe_open(folder / "model.safetensors", "numpy") as weights:
        for key in weights.offset_keys():
            name = names.get_name(key, try_suffixes=[".weight"])
            values = weights.get_tensor(key).astype(np.float32)
            if name.split(".")[-2] in ("attn_q", "attn_k"):
                values = interleaved(values, config["hidden_size"] // config["num_attention_heads"])
            if values.ndim == 1:
                writer.add_tensor(name, values)
            else:
                writer.add_tensor(name, gguf.quantize(values, Q8_0), raw_dtype=Q8_0)


def main(name, out):
    folder = Path(snapshot_download(name, allow_patterns=FILES, local_dir=out.parent / "weights"))
    config = json.loads((folder / "config.json").read_bytes())
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        unfinished = Path(scratch, out.name)
        writer = gguf.GGUFWriter(unfinished, "llama")
        describe(writer, config)
        add_tokenizer(writer, folder)
        add_weights(writer, folder, config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        unfinished.replace(out)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
