"""Write tiny random checkpoints and the outputs of the reference implementation. Requires torch and transformers."""

import json
from pathlib import Path

import torch
import transformers

DIRECTORY = Path(__file__).parent
VOCABULARY = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", *"abcdefghijklmnopqrstuvwxyz"]
TEXT = "t h e q u i c k f o x"
ARCHITECTURES = {
    "bert-tokens": "BertForTokenClassification",
    "bert-sequences": "BertForSequenceClassification",
    "distilbert": "DistilBertForSequenceClassification",
    "roberta": "RobertaForSequenceClassification",
    "xlm-roberta": "XLMRobertaForTokenClassification",
}
E5_NAME, E5_REVISION = "intfloat/e5-small-v2", "ffb93f3bd4047442299a41ebb6fa998a38507c52"
E5_TEXTS = [
    "query: The room was spotless, but breakfast wasn't.",
    "query: Shares of Müller & Söhne fell 4.5% on Tuesday",
    "query: how do i reset my PIN??",
]


def round_values(tensor):
    return tensor.double().round(decimals=5).tolist()


def write_tiny_checkpoint(name, architecture):
    """Randomize every parameter, because the default biases and layer norms would hide a swap or an omission."""
    torch.manual_seed(0)
    model_class = getattr(transformers, architecture)
    config = model_class.config_class(
        vocab_size=len(VOCABULARY),
        hidden_size=8,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=260,
        num_labels=3,
        pad_token_id=VOCABULARY.index("[PAD]"),
        **{"hidden_dim" if name == "distilbert" else "intermediate_size": 12},
    )
    model = model_class(config).eval()
    for parameter_name, parameter in model.named_parameters():
        parameter.normal_(1 if parameter_name.lower().endswith("norm.weight") else 0, 0.4)
    model.save_pretrained(DIRECTORY / name)
    (DIRECTORY / name / "vocab.txt").write_text("\n".join(VOCABULARY) + "\n", "utf-8")
    ids = [VOCABULARY.index(subword) for subword in ("[CLS]", *TEXT.split(), "[SEP]")]
    outputs = model(torch.tensor([ids]), output_hidden_states=True)
    hidden_states = {f"hidden_{layer}": round_values(outputs.hidden_states[layer][0]) for layer in (1, 2)}
    return {"text": TEXT, "ids": ids, "outputs": hidden_states | {"logits": round_values(outputs.logits[0])}}


def encode_with_e5():
    tokenizer = transformers.AutoTokenizer.from_pretrained(E5_NAME, revision=E5_REVISION)
    model = transformers.AutoModel.from_pretrained(E5_NAME, revision=E5_REVISION).eval()
    for text in E5_TEXTS:
        ids = tokenizer(text).input_ids
        vector = model(torch.tensor([ids])).last_hidden_state[0].mean(0)
        yield {"text": text, "ids": ids, "vector": round_values(vector)}


if __name__ == "__main__":
    with torch.no_grad():
        tiny = {name: write_tiny_checkpoint(name, architecture) for name, architecture in ARCHITECTURES.items()}
        (DIRECTORY / "outputs.json").write_text(
            json.dumps({"tiny": tiny, "e5": list(encode_with_e5())}) + "\n", "utf-8"
        )
