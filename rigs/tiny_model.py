#!/usr/bin/env python3
r"""Writes a 3 MB random-weight llama GGUF, for tests against a real prefix cache.

    micromamba create -y -p ./llama -c conda-forge 'llama.cpp=*=cpu*' gguf
    ./llama/bin/python tiny_model.py tiny.gguf
    ./llama/bin/llama-server -m tiny.gguf --host 127.0.0.1 --port 8080 --offline \
        --alias tiny -c 131072 -np 1 --cache-ram 0

One byte is one token. A reply is 9 to 26 ASCII letters and ends by itself, so it is
always valid UTF-8; the model never calls a tool. `-np 1 --cache-ram 0` keeps only the
latest conversation cached, which makes the counts predictable.

Measured with llama.cpp 9222 on /v1/chat/completions, after a 1372-token first turn:

    turn appended                          1387 of 1417 prompt tokens cached
    first user message changed at byte 0      7 of 1417 prompt tokens cached

/v1/responses and /v1/messages behave alike; totals vary with the reply's length.
The count is in `usage`, streamed or not:

    /v1/chat/completions   prompt_tokens_details.cached_tokens (within prompt_tokens)
    /v1/responses          input_tokens_details.cached_tokens (within input_tokens)
    /v1/messages           cache_read_input_tokens (on top of input_tokens)

With `--api-prefix /gateway` added, coding agents can use the server directly.
Their first turn is 5,000 to 50,000 tokens and takes up to 12 s on two cores. Claude
Code's tools make the server log "failed to parse grammar"; the reply still comes.
"""

import sys

import gguf
import numpy as np
import numpy.typing as npt

CONTEXT, WIDTH, HEADS, HIDDEN, LAYERS = 131072, 64, 1, 4096, 1

# ChatML. Tools, tool calls and tool results are all rendered, so that a change to
# any of them changes the prefix as it would with a real model.
TEMPLATE = (
    "{% if tools %}<|im_start|>tools\n{{ tools | tojson }}<|im_end|>\n{% endif %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content or '' }}"
    "{% for c in m.tool_calls or [] %}<tool_call>"
    '{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}'
    "</tool_call>{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def main(path: str) -> None:
    kind = gguf.TokenType
    vocab = [("<unk>", kind.UNKNOWN), ("<s>", kind.CONTROL)]
    vocab += [("<|im_end|>", kind.CONTROL), ("<|im_start|>", kind.CONTROL)]
    vocab += [(f"<0x{b:02X}>", kind.BYTE) for b in range(256)]
    vocab += [("\u2581", kind.NORMAL)]  # a space; without this it would cost three tokens
    tokens = [text for text, _ in vocab]
    end = tokens.index("<|im_end|>")
    letters = [tokens.index(f"<0x{b:02X}>") for b in b"abcdefghijklmnopqrstuvwxyz"]

    w = gguf.GGUFWriter(path, "llama")
    w.add_name("tiny")
    w.add_context_length(CONTEXT)
    w.add_embedding_length(WIDTH)
    w.add_feed_forward_length(HIDDEN)
    w.add_block_count(LAYERS)
    w.add_head_count(HEADS)
    w.add_head_count_kv(HEADS)
    w.add_rope_dimension_count(WIDTH // HEADS)
    w.add_layer_norm_rms_eps(1e-5)
    w.add_tokenizer_model("llama")
    w.add_token_list(tokens)
    w.add_token_types([t for _, t in vocab])
    w.add_token_scores([0.0] * len(tokens))
    w.add_unk_token_id(0)
    w.add_bos_token_id(1)
    w.add_eos_token_id(end)
    w.add_add_space_prefix(False)
    w.add_chat_template(TEMPLATE)

    rng = np.random.default_rng(0)

    def random(*shape: int) -> npt.NDArray[np.float32]:
        return rng.normal(0, 0.02, shape).astype(np.float32)

    # The first channels hold, one-hot, which letter the last token was (0: none), and no
    # layer writes to them. The output matrix reads them to rule out all but the next
    # three letters, with the end of the turn after "z". Random weights pick among those.
    states = len(letters) + 1
    state = np.zeros(len(tokens), int)
    state[letters] = range(1, states)
    embedding = random(len(tokens), WIDTH)
    embedding[:, :states] = np.eye(states)[state]
    output = random(len(tokens), WIDTH)
    output[:, :states] = -1000
    for s in range(states):
        output[(letters + [end])[s : s + 3], s] = 0
    ones = np.ones(WIDTH, np.float32)

    w.add_tensor("token_embd.weight", embedding)
    w.add_tensor("output_norm.weight", ones)
    w.add_tensor("output.weight", output)
    for i in range(LAYERS):
        attn_output, ffn_down = random(WIDTH, WIDTH), random(WIDTH, HIDDEN)
        attn_output[:states] = ffn_down[:states] = 0
        for name, tensor in {
            "attn_norm": ones,
            "attn_q": random(WIDTH, WIDTH),
            "attn_k": random(WIDTH, WIDTH),
            "attn_v": random(WIDTH, WIDTH),
            "attn_output": attn_output,
            "ffn_norm": ones,
            "ffn_gate": random(HIDDEN, WIDTH),
            "ffn_up": random(HIDDEN, WIDTH),
            "ffn_down": ffn_down,
        }.items():
            w.add_tensor(f"blk.{i}.{name}.weight", tensor)

    w.write_header_to_file()
    w.write_kv_data_to_file()
    w.write_tensors_to_file()
    w.close()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: tiny_model.py OUT.gguf")
    main(sys.argv[1])
