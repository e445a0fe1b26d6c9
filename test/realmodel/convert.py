"""Downloads a small Llama-style model and writes it as GGUF: convert.py REPOSITORY FILE."""
import json
import os
import sys

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

repository, target = sys.argv[1:]


def fetch(name):
    return hf_hub_download(repository, name, cache_dir=os.path.join(os.path.dirname(target), "hub"))


def load(name):
    with open(fetch(name), encoding="utf-8") as file:
        return json.load(file)


def tensors():
    """NumPy has no bfloat16, which is the upper half of a float32."""
    raw = np.memmap(fetch("model.safetensors"), np.uint8, "r")
    start = 8 + int(raw[:8].view("<u8")[0])
    for name, entry in json.loads(bytes(raw[8:start])).items():
        if name != "__metadata__":
            assert entry["dtype"] == "BF16", f"{name} is {entry['dtype']}"
            first, last = entry["data_offsets"]
            halves = np.array(raw[start + first:start + last]).view("<u2")
            yield name, (halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])


config, tokenizer = load("config.json"), load("tokenizer.json")
heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
out = gguf.GGUFWriter(target + ".part", "llama")
out.add_block_count(config["num_hidden_layers"])
out.add_context_length(config["max_position_embeddings"])
out.add_embedding_length(config["hidden_size"])
out.add_feed_forward_length(config["intermediate_size"])
out.add_head_count(heads["q_proj"])
out.add_head_count_kv(heads["k_proj"])
out.add_rope_freq_base(config["rope_theta"])
out.add_layer_norm_rms_eps(config["rms_norm_eps"])

vocabulary = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
special = {token["content"] for token in tokenizer["added_tokens"]}
out.add_tokenizer_model("gpt2")
out.add_tokenizer_pre("smollm")
out.add_token_list(vocabulary)
out.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in vocabulary])
out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
out.add_bos_token_id(config["bos_token_id"])
out.add_eos_token_id(config["eos_token_id"])
out.add_add_bos_token(False)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for name, weights in tensors():
    if n := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbours, and Transformers halves
        weights = weights.reshape(n, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
    kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
    out.add_tensor(names.get_name(name, try_suffixes=(".weight",)), gguf.quantize(weights, kind), raw_dtype=kind)

out.write_header_to_file()
out.write_kv_data_to_file()
out.write_tensors_to_file()
out.close()
os.replace(target + ".part", target)
